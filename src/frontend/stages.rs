//! How PyPTO's dumps are read around each of its passes. A dump does not say, and equal text can mean two things.

use std::path::Path;

use crate::ir::Stage::{self, Addresses, Buffers, Values, YieldsCopy};

/// The passes that run once addresses are assigned.
const LATE_PASSES: &[&str] = &[
    "FoldNoOpReshape",
    "FuseCreateAssembleToSlice",
    "DeriveCallDirections",
    "AutoDeriveTaskDependencies",
    "ExpandManualPhaseFence",
    "SynthesizeAllReduceSignals",
    "MaterializeCommDomainScopes",
    "LowerHostTensorCollectives",
    "MaterializeDistTensorCtx",
    "Simplify",
    "MaterializeRuntimeScopes",
    "ClassifyIterArgCarry",
    "InsertCommFence",
    "MaterializeValidShapeSymbols",
];

/// How the input and the output of the named pass are read, if it is known to see placed tiles.
pub fn around(pass: &str) -> Option<[Stage; 2]> {
    match pass {
        "InitMemRef" | "MaterializeSemanticAliases" => Some([Values, YieldsCopy]),
        "MemoryReuse" => Some([Values, Buffers]),
        "AllocateMemoryAddr" => Some([Buffers, Addresses]),
        _ => LATE_PASSES.contains(&pass).then_some([Addresses; 2]),
    }
}

/// One run of a pass in a pipeline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run<'a> {
    pub pass: &'a str,
    /// Whether unknown passes ran just before it.
    pub follows_gap: bool,
}

/// How the input and the output of each run are read. Unlike [`around`], this knows the planner from the passes that
/// ran. A dump has no reading while its tiles are not known to be placed.
pub(crate) fn along(runs: &[Run]) -> Vec<[Option<Stage>; 2]> {
    let mut current = None;
    let reading = |(position, &Run { pass, follows_gap }): (usize, &Run)| {
        let later = &runs[position + 1..];
        let is_late = |pass| LATE_PASSES.contains(&pass);
        let is_placed_later = || later.iter().any(|run| around(run.pass).is_some() && !is_late(run.pass));
        let reading = match around(pass) {
            None => [current; 2],
            // `Simplify` also runs early, and the planner PTOAS assigns no addresses.
            Some(_) if is_late(pass) && (is_placed_later() || (current.is_some() && !follows_gap)) => [current; 2],
            Some([input, _]) if pass == "MaterializeSemanticAliases" && lacks_reuse(later) => {
                [Some(input), Some(Buffers)]
            }
            Some([_, output]) if follows_gap && current.is_some() => [current, Some(output)],
            Some(stages) => stages.map(Some),
        };
        current = reading[1];
        reading
    };
    runs.iter().enumerate().map(reading).collect()
}

/// Whether the pipeline is seen to go past the place of MemoryReuse without it. Its copies are then made earlier.
fn lacks_reuse(later: &[Run]) -> bool {
    let mut seen = later.iter().take_while(|run| !run.follows_gap);
    seen.any(|run| around(run.pass).is_some()) && later.iter().all(|run| run.pass != "MemoryReuse")
}

/// The number and the pass in the name `NN_after_PASS.py`, or the number alone in `NN_frontend.py`.
fn parse_name(dump: &Path) -> Option<(u32, Option<&str>)> {
    let (number, rest) = dump.file_name()?.to_str()?.strip_suffix(".py")?.split_once('_')?;
    // A copy such as `05_after_Simplify.orig.py` is no dump.
    let pass = rest.strip_prefix("after_").filter(|pass| pass.chars().all(|c| c.is_alphanumeric() || c == '_'));
    (pass.is_some() || rest == "frontend").then_some((number.parse().ok()?, pass))
}

/// The pass that wrote the dump `NN_after_PASS.py`.
pub fn pass_of(dump: &Path) -> Option<&str> {
    parse_name(dump)?.1
}

/// The place of a dump in its pipeline.
pub(crate) fn number_of(dump: &Path) -> Option<u32> {
    Some(parse_name(dump)?.0)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// The readings of the passes named, where `..` marks a gap.
    fn readings(passes: &str) -> String {
        let run = |name| Run { pass: str::trim_start_matches(name, ".."), follows_gap: name.starts_with("..") };
        let letter = |stage: Option<Stage>| stage.map_or("-".to_owned(), |stage| stage.to_string()[..1].to_owned());
        along(&passes.split(' ').map(run).collect_vec()).iter().map(|stages| stages.map(letter).concat()).join(" ")
    }

    #[test]
    fn a_dump_keeps_its_reading_until_a_known_pass_changes_it() {
        let passes =
            "Simplify InitMemRef MaterializeSemanticAliases Own MemoryReuse Own AllocateMemoryAddr Own Simplify";
        assert_eq!(readings(passes), "-- vy vy yy vb bb ba aa aa");
    }

    #[test]
    fn other_planners_leave_passes_out() {
        assert_eq!(readings("InitMemRef MaterializeSemanticAliases AllocateMemoryAddr Simplify"), "vy vb ba aa");
        assert_eq!(readings("InitMemRef MaterializeSemanticAliases FoldNoOpReshape Simplify"), "vy vb bb bb");
    }

    #[test]
    fn a_missing_dump_is_no_missing_pass() {
        assert_eq!(readings("InitMemRef MaterializeSemanticAliases"), "vy vy");
        assert_eq!(readings("MaterializeSemanticAliases ..AllocateMemoryAddr"), "vy ya");
        assert_eq!(readings("MemoryReuse ..FoldNoOpReshape"), "vb ba");
        assert_eq!(readings("..FoldNoOpReshape Own"), "aa aa");
    }
}
