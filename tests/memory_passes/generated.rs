//! Both passes on random nests of loops, branches and views.

use std::time::Duration;

use fastrand::Rng;
use tilecert::{CheckOptions, Pass, Verdict, limits::Deadline};

use crate::{
    BOTH,
    kernel::{Kernel, SQUARE, Tile},
    report,
};

fn pick(rng: &mut Rng, tiles: &[Tile], count: usize) -> Vec<Tile> {
    (0..count).map(|_| tiles[rng.usize(tiles.len().saturating_sub(5)..tiles.len())].clone()).collect()
}

/// Adds some statements, and gives `count` of the tiles that are then in scope.
fn block(kernel: &mut Kernel, rng: &mut Rng, mut tiles: Vec<Tile>, depth: usize, count: usize) -> Vec<Tile> {
    for _ in 0..rng.usize(0..5) {
        let width = rng.usize(1..4);
        let (operands, initial) = (pick(rng, &tiles, 2), pick(rng, &tiles, width));
        let choice = rng.usize(0..if depth == 0 { 7 } else { 11 });
        let constraints = [["reads", "apart", "in-place"][rng.usize(0..3)], ["reads", "apart"][rng.usize(0..2)]];
        let mut nested =
            |kernel: &mut Kernel, carried| block(kernel, rng, [tiles.clone(), carried].concat(), depth - 1, width);
        let new = match choice {
            0 => vec![kernel.load(SQUARE)],
            1 => vec![kernel.view("rename", &operands[0], SQUARE)],
            2 => vec![kernel.view("transpose", &operands[0], SQUARE)],
            3 => {
                let whole = kernel.load([16, 8]);
                vec![kernel.slice(&whole, "%c1, %c0", SQUARE)]
            }
            4..7 => vec![kernel.subtract(&operands[0], &operands[1], constraints)],
            7 | 8 => kernel.for_loop(&initial, nested),
            9 => kernel.while_loop(&initial, nested),
            _ => kernel.branch(width, |kernel, _| nested(kernel, Vec::new())),
        };
        tiles.extend(new);
    }
    pick(rng, &tiles, count)
}

/// The prover need not find the invariants of every such program, but no output may be refuted.
#[test]
fn random_programs_stay_right_and_need_no_more_bytes_for_their_moves() {
    for seed in 0..40 {
        let program = Kernel::text(|kernel| {
            let tiles = vec![kernel.load(SQUARE), kernel.load(SQUARE)];
            block(kernel, &mut Rng::with_seed(seed), tiles, 2, 3)
        });
        BOTH.iter().fold(program, |input, &pass| {
            let options = CheckOptions { deadline: Deadline::after(Duration::from_secs(2)), ..CheckOptions::default() };
            let optimized = tilecert::optimize(input.as_bytes(), &[pass], &options).unwrap();
            let step = &optimized.steps[0];
            let verdict = step.report.verdict();
            let stands = matches!(verdict, Verdict::Proved { .. } | Verdict::Bounded(_) | Verdict::Unknown(_));
            assert!(stands, "{input}\n{}\n{}", step.text, report(&optimized, &input));
            assert!(pass == Pass::ReuseMemory || step.memory.iter().all(|it| it.after == it.before), "{input}");
            step.text.clone()
        });
    }
}
