//! The bytes and moves that each construct costs.

use itertools::Itertools;
use tilecert::{Packing, Pass, Verdict, report::json};

use crate::{
    BOTH, attempt, bytes_and_moves, certified,
    common::{mlir_opt, read},
    kernel::{Kernel, SQUARE, Tile},
    report,
};

const READS: [&str; 2] = ["reads"; 2];

/// How many square tiles' worth of bytes a kernel takes, and how many moves.
#[track_caller]
fn cost(build: impl FnOnce(&mut Kernel) -> Vec<Tile>) -> (i64, usize) {
    let optimized = certified(&Kernel::text(build), &BOTH);
    read(&mlir_opt(optimized.output().unwrap(), &[]));
    let (bytes, moves) = bytes_and_moves(&optimized);
    assert_eq!(bytes % 256, 0);
    (bytes / 256, moves)
}

fn loads(kernel: &mut Kernel, count: usize) -> Vec<Tile> {
    (0..count).map(|_| kernel.load(SQUARE)).collect()
}

fn permuted(order: &[usize]) -> impl FnOnce(&mut Kernel, Vec<Tile>) -> Vec<Tile> {
    move |_, carried| order.iter().map(|&from| carried[from].clone()).collect()
}

/// Subtracts a new tile from the one that a loop carries.
fn accumulate(kernel: &mut Kernel, carried: Vec<Tile>) -> Vec<Tile> {
    let step = kernel.load(SQUARE);
    vec![kernel.subtract(&carried[0], &step, READS)]
}

fn refusal(program: &str, passes: &[Pass]) -> String {
    match attempt(program, passes).steps.last().unwrap().report.verdict() {
        Verdict::Unsupported(_, unsupported) => unsupported.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_permutation_takes_a_move_for_each_tile_and_each_cycle() {
    let cases: [(&[usize], _); 6] = [
        (&[0, 1], (2, 0)),
        (&[1, 0], (3, 3)),
        (&[1, 2, 0], (4, 4)),
        (&[1, 0, 3, 2], (5, 6)),
        (&[1, 2, 2], (3, 2)),
        // The third carry doubles as scratch.
        (&[1, 0, 0], (3, 3)),
    ];
    for (order, expected) in cases {
        for repeat in [Kernel::for_loop, Kernel::while_loop] {
            let found = cost(|kernel| {
                let initial = loads(kernel, order.len());
                repeat(kernel, &initial, permuted(order))
            });
            assert_eq!(found, expected, "{order:?}");
        }
    }
}

#[test]
fn a_carry_through_nested_loops_and_a_branch_needs_no_move() {
    let found = cost(|kernel| {
        let initial = loads(kernel, 1);
        kernel.for_loop(&initial, |kernel, outer| {
            kernel.while_loop(&outer, |kernel, inner| {
                kernel.branch(
                    1,
                    |kernel, is_first| if is_first { accumulate(kernel, inner.clone()) } else { inner.clone() },
                )
            })
        })
    });
    assert_eq!(found, (2, 0));
}

#[test]
fn an_initial_value_that_is_needed_again_is_copied() {
    let read_later = cost(|kernel| {
        let initial = loads(kernel, 1);
        [kernel.for_loop(&initial, accumulate), initial].concat()
    });
    let hoisted = cost(|kernel| {
        let (seed, outer) = (loads(kernel, 1), loads(kernel, 1));
        kernel.for_loop(&outer, |kernel, _| kernel.for_loop(&seed, accumulate))
    });
    let shared = cost(|kernel| {
        let seed = kernel.load(SQUARE);
        kernel.for_loop(&[seed.clone(), seed], |kernel, both| {
            [accumulate(kernel, both.clone()), both[1..].into()].concat()
        })
    });
    assert_eq!([read_later, hoisted, shared], [(3, 1); 3]);
}

#[test]
fn a_branch_keeps_a_tile_that_is_read_after_it() {
    let found = cost(|kernel| {
        let outer = loads(kernel, 1);
        [kernel.branch(1, |kernel, is_first| if is_first { outer.clone() } else { loads(kernel, 1) }), outer].concat()
    });
    assert_eq!(found, (2, 1));
}

#[test]
fn constraints_decide_what_a_result_may_overwrite() {
    let subtract = |constraints, keeps_first: bool| {
        cost(|kernel| {
            let operands = loads(kernel, 2);
            let result = kernel.subtract(&operands[0], &operands[1], constraints);
            [&[result], &operands[..keeps_first.into()]].concat()
        })
    };
    assert_eq!(subtract(READS, false), (2, 0));
    assert_eq!(subtract(["apart"; 2], false), (3, 0));
    assert_eq!(subtract(["in-place", "apart"], false), (2, 0));
    assert_eq!(subtract(["in-place", "apart"], true), (3, 1));
    assert_eq!(subtract(["scratch", "reads"], true), (3, 0));
}

#[test]
fn views_lie_in_their_source_unless_it_is_strided() {
    let view = |position, window, origin, shape| {
        cost(|kernel| {
            let whole = kernel.load([16, 16]);
            let part = kernel.slice(&whole, position, window);
            vec![kernel.view(origin, &part, shape)]
        })
    };
    assert_eq!(view("%c1, %c0", [4, 16], "reshape", SQUARE), (4, 0));
    assert_eq!(view("%n, %c0", [4, 16], "reshape", SQUARE), (4, 0));
    assert_eq!(view("%c1, %c1", SQUARE, "rename", SQUARE), (4, 0));
    assert_eq!(view("%c1, %c1", SQUARE, "transpose", SQUARE), (5, 1));
}

#[test]
fn a_carry_that_is_yielded_transposed_goes_through_scratch() {
    let found = cost(|kernel| {
        let initial = loads(kernel, 1);
        kernel.for_loop(&initial, |kernel, carried| vec![kernel.view("transpose", &carried[0], SQUARE)])
    });
    assert_eq!(found, (2, 2));
}

/// Tiles of so many rows, each live from one step to another.
fn staggered(tiles: &[(usize, usize, usize)]) -> String {
    Kernel::text(|kernel| {
        let mut live = Vec::new();
        for step in 0..=tiles.iter().map(|&(.., last)| last).max().unwrap() {
            live.extend(tiles.iter().filter(|it| it.1 == step).map(|&(rows, _, last)| (kernel.load([rows, 8]), last)));
            live.iter().filter(|it| it.1 == step).for_each(|(tile, _)| kernel.show(tile));
        }
        Vec::new()
    })
}

#[test]
fn the_search_meets_a_bound_that_every_greedy_order_misses() {
    let program = staggered(&[(4, 0, 0), (3, 0, 1), (3, 1, 3), (3, 1, 1), (1, 2, 4)]);
    let optimized = certified(&program, &BOTH);
    let packed = optimized.steps[0].memory.iter().exactly_one().unwrap();
    assert_eq!((packed.packing, Some(packed.after)), (Some(Packing::Optimal), packed.bound));
    let figures = report(&optimized, &program).lines().filter(|line| line.starts_with("Vec")).join("\n");
    insta::assert_snapshot!(format!("{figures}\n{}", json::pipeline(&optimized)["steps"][0]["memory"]));
}

#[test]
fn what_cannot_be_placed_is_refused() {
    let too_large = Kernel::text(|kernel| vec![kernel.load([256, 128]), kernel.load([256, 128])]);
    let swapped = Kernel::text(|kernel| {
        kernel.space = "Acc";
        let initial = loads(kernel, 2);
        kernel.for_loop(&initial, permuted(&[1, 0]))
    });
    let refusals = [refusal(&too_large, &BOTH), refusal(&swapped, &BOTH), refusal(&swapped, &[Pass::FixupYields])];
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn a_swap_with_no_free_bytes_gets_new_scratch() {
    let program = Kernel::text(|kernel| {
        let initial = loads(kernel, 2);
        kernel.for_loop(&initial, permuted(&[1, 0]))
    });
    let tight = certified(&program, &[Pass::ReuseMemory]).output().unwrap().replace("768xi8", "512xi8");
    assert_eq!(bytes_and_moves(&certified(&tight, &[Pass::FixupYields])), (768, 3));
}
