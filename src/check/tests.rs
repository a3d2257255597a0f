//! Holds the prover against the interpreter, on the corpus and on mutants of it.

use std::{fs, path::Path, time::Duration};

use itertools::Itertools;

use super::{Assume, Pair, proof::attempt, prover::Effort, search::Search, trials::trial};
use crate::{
    frontend,
    interpreter::{
        concrete::Concrete,
        environment::{Environment, Source},
        machine::{Budget, Machine},
    },
    ir::{Body, Module},
    limits::Deadline,
    semantics::{
        Domain, LaunchOptions,
        launch::{Launch, Role, Side},
        program::{Program, Symbols},
    },
    symbolic::{Input, Loops, Mode, World, execute},
    term::{Head, TermMap},
};

const PLAIN: Mode = Mode { overlap: false, reassociate: false, expand: false, loops: Loops::Induct };

/// The name and both texts of each pair whose label starts with `label`.
fn corpus(label: &str) -> Vec<(String, String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/warp");
    let read = |file: String| fs::read_to_string(folder.join(file)).expect("the corpus is part of the project");
    let manifest = read("manifest.tsv".to_owned());
    let rows = manifest.lines().skip(1).filter_map(|row| row.split('\t').next_tuple());
    let chosen = rows.filter(|(_, _, expected): &(_, _, &str)| expected.starts_with(label));
    chosen
        .map(|(name, ..)| (name.to_owned(), read(format!("{name}.before.mlir")), read(format!("{name}.after.mlir"))))
        .collect()
}

/// Calls `visit` on the first function of each text, if both are well-formed and fit together.
fn with_pair<T>(before: &str, after: &str, visit: impl FnOnce(&Pair) -> T) -> Option<T> {
    fn program<'a>(module: &'a Module, symbols: &'a Symbols) -> Option<Program<'a>> {
        Program::new(symbols, module.functions.iter().find(|function| !matches!(function.body, Body::External))?).ok()
    }
    let [old, new] = [before, after].map(|text| frontend::read(text.as_bytes(), Deadline::default()).ok());
    let (old, new) = (old?, new?);
    let (old_symbols, new_symbols) = (Symbols::new(&old), Symbols::new(&new));
    let (before, after) = (&program(&old, &old_symbols)?, &program(&new, &new_symbols)?);
    let launch = &Launch::new(before, after, LaunchOptions::default()).ok()?;
    Some(visit(&Pair { before, after, launch }))
}

/// Tries the prover's modes one by one, with no search before them. Fails if one proves what a run refutes, and
/// returns whether any gave a proof.
fn audit(name: &str, pair: &Pair, effort: Effort) -> bool {
    let modes = [
        PLAIN,
        Mode { reassociate: true, ..PLAIN },
        Mode { overlap: true, ..PLAIN },
        Mode { expand: true, reassociate: true, loops: Loops::UnrollConstant, ..PLAIN },
    ];
    let is_proved = |mode: &Mode| attempt(pair, *mode, effort, Deadline::after(Duration::from_secs(2))).is_ok();
    let proved: Vec<Mode> = modes.into_iter().filter(is_proved).collect();
    for assume in proved.iter().map(|mode| Assume { no_alias: !mode.overlap, reassoc: mode.reassociate }).dedup() {
        let found = Search { pair, assume, deadline: Deadline::default() }.among_trials(0..12, 2_000_000);
        assert!(found.is_none(), "{name} is proved under `{assume}`, but {found:?}");
    }
    !proved.is_empty()
}

/// Every way to change one number, name or keyword in `text`, or to delete, repeat or swap lines.
fn mutants(text: &str) -> Vec<String> {
    const SWAPS: [(&str, &str); 12] = [
        ("addf", "subf"),
        ("addi", "subi"),
        ("addi", "xori"),
        ("mulf", "addf"),
        ("floordiv", "ceildiv"),
        ("floordiv", "mod"),
        (" + ", " - "),
        (" eq,", " sge,"),
        ("xor %", "down %"),
        ("xor %", "idx %"),
        ("<add>", "<mul>"),
        ("[true]", "[false]"),
    ];
    let replaced =
        |start: usize, old: &str, new: &str| format!("{}{new}{}", &text[..start], &text[start + old.len()..]);
    let mut all: Vec<String> =
        SWAPS.iter().flat_map(|(old, new)| text.match_indices(old).map(|(at, _)| replaced(at, old, new))).collect();
    let words =
        text.split(|c: char| !c.is_alphanumeric() && !"%_#".contains(c)).filter(|word| !word.is_empty()).collect_vec();
    let names = words.iter().filter(|word| word.starts_with('%')).unique().collect_vec();
    for word in &words {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        if let Ok(number) = word.parse::<i64>() {
            all.extend([number + 1, number - 1, number * 2].map(|other| replaced(start, word, &other.to_string())));
        } else if let Some(position) = names.iter().position(|name| *name == word) {
            all.extend(
                [1, 2, names.len() - 1].map(|step| replaced(start, word, names[(position + step) % names.len()])),
            );
        }
    }
    let lines = text.lines().collect_vec();
    for at in 1..lines.len() {
        let (head, tail) = (&lines[..at - 1], &lines[at + 1..]);
        let middles = [&[lines[at]][..], &[lines[at], lines[at - 1]], &[lines[at - 1], lines[at - 1], lines[at]]];
        all.extend(middles.map(|middle| [head, middle, tail].concat().join("\n")));
    }
    all
}

#[test]
fn no_mode_proves_a_wrong_pair() {
    let right = corpus("equivalent");
    for (name, before, after) in corpus("").into_iter().filter(|pair| !right.contains(pair)) {
        assert_ne!(with_pair(&before, &after, |pair| audit(&name, pair, Effort::Full)), Some(true), "{name}");
    }
}

#[test]
fn no_mutant_is_proved_that_a_run_refutes() {
    let mut outcomes = Vec::new();
    for (name, before, after) in corpus("equivalent").into_iter().filter(|(_, before, _)| !before.contains("4096")) {
        for mutant in mutants(&after).iter().step_by(3) {
            outcomes
                .extend(with_pair(&before, mutant, |pair| audit(&format!("{name}:\n{mutant}"), pair, Effort::Quick)));
        }
    }
    let counts = outcomes.into_iter().counts();
    assert!(counts[&true] > 50 && counts[&false] > 300, "too few mutants are well-formed: {counts:?}");
}

/// The value of each input symbol in a run without events.
fn input_value(
    world: &World,
    pair: &Pair,
    environment: &Environment,
    term: crate::term::Term,
    arguments: &[i128],
) -> i128 {
    let Head::Apply(symbol) = *world.terms.head(term) else { panic!("a variable is left") };
    let (input, ty) = world.meaning(symbol).expect("every loop is unrolled");
    let flat =
        |index: &[i128], shape: &[i64]| index.iter().zip(shape).fold(0, |sum, (&i, extent)| sum * extent + i as i64);
    i128::from(match input {
        Input::Size(id, axis) => environment.shapes[&id][axis],
        Input::Contents(id) => {
            environment.element(Source::Buffer(id), flat(arguments, &environment.shapes[&id]), ty, false)
        }
        Input::Argument(position) => {
            let (lane, index) = arguments.split_at(usize::from(pair.launch.roles[position] == Role::PerLane));
            let source = Source::Argument { position, lane: lane.first().map_or(0, |&lane| lane as u32) };
            environment.element(
                source,
                flat(index, pair.before.function.parameters[position].ty.shape()),
                ty,
                index.is_empty(),
            )
        }
        _ => 0,
    })
}

#[test]
fn symbolic_results_evaluate_to_what_the_interpreter_computes() {
    let mut compared = 0;
    for (name, before, after) in
        corpus("").into_iter().filter(|(_, before, _)| !before.contains('"') && !before.contains("4096"))
    {
        with_pair(&before, &after, |pair| {
            for (program, side) in [(pair.before, Side::Before), (pair.after, Side::After)] {
                let environment = trial(pair, 3, false);
                let budget = Budget { steps: u64::MAX, deadline: Deadline::default() };
                let run = Machine::run(program, pair.launch, side, &environment, Concrete::default(), budget)
                    .expect("it has time");
                let world = World::new(pair.launch, Mode { loops: Loops::Bounded(4), ..PLAIN }, Deadline::default());
                let mut lessons = Default::default();
                let mut guide = super::induction::Leader { lessons: &mut lessons, guesses: Default::default() };
                let execution = execute(&world, program, side, false, &mut guide).expect("it is supported");
                let d = &world.terms;
                let mut cells = Vec::new();
                for (lane, state) in run.lanes.iter().enumerate().step_by(5) {
                    for ((datum, ty), &tile) in
                        state.returned.iter().zip(&program.function.results).zip(&execution.results)
                    {
                        let element =
                            |at| world.element(tile, d.int(lane as i128), &d.delinearize(d.int(at), ty.shape()));
                        cells.extend(datum.cells().iter().zip(0..).map(|(&cell, at)| (cell, element(at))));
                    }
                }
                for (id, _) in pair.launch.buffers.iter().filter(|(_, buffer)| buffer.compared) {
                    let element = |at| {
                        world.read(world.now(side, id), &d.delinearize(d.number(at), &environment.shapes[&id]), &[])
                    };
                    cells.extend(
                        run.memory
                            .written(id)
                            .filter(|at| at % 3 == 0)
                            .map(|at| (run.memory.inspect(id, at).0, element(at))),
                    );
                }
                let leaves = |term, arguments: &[i128]| input_value(&world, pair, &environment, term, arguments);
                let mut known = TermMap::default();
                for (cell, element) in
                    cells.into_iter().filter(|(cell, _)| run.fault.is_none() && !cell.doubt().unwritten)
                {
                    let [value, poison] =
                        [element.value, element.poison].map(|term| d.evaluate(term, &leaves, &mut known));
                    assert_eq!(poison == 1, cell.poison, "{name}, {side:?}");
                    assert!(cell.poison || value == cell.pattern.into(), "{name}, {side:?}: {value} against {cell:?}");
                    compared += 1;
                }
            }
        });
    }
    assert!(compared > 3000, "only {compared} elements were compared");
}
