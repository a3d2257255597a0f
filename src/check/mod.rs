//! The checker: proves that one program refines another, or finds an input that shows it does not.
//!
//! It knows no pass and no compiler by name. `docs/semantics.md` says what a proof means and what it trusts.

mod difference;
mod facts;
mod finding;
mod induction;
mod model;
mod proof;
mod prover;
mod races;
mod refinement;
mod replay;
mod search;
mod strategy;
#[cfg(test)]
mod tests;
mod tiles;
mod trials;
mod verdict;
mod witness;

use rayon::prelude::*;

pub use finding::{CallSite, Counterexample, Finding, Kind, Mismatch, Observable};
pub use verdict::{Assume, Assumption, Judgement, Report, Verdict};

use crate::{
    frontend::{self, ReadError, Reading},
    ir::{Body, Function, IllFormed, Module, Span, Stage, Target, Unsupported},
    limits::Deadline,
    lowering::{Purpose, lower},
    semantics::{
        LaunchOptions,
        launch::{Launch, LaunchError, Side},
        program::{Program, Symbols},
    },
};

/// What to check, and under which assumptions.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// The assumptions granted.
    pub assume: Assume,
    /// The one function to check; by default, all that can be called from outside.
    pub entry: Option<String>,
    /// The lanes, if the functions do not tell.
    pub launch: LaunchOptions,
    /// How to read BEFORE and AFTER if they are PyPTO dumps; see [`frontend::stages`].
    pub stages: Option<[Stage; 2]>,
    /// The chip of such dumps.
    pub target: Target,
    /// When to answer `unknown`.
    pub deadline: Deadline,
}

/// Why there is no verdict.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CheckError {
    /// A side cannot be read, or BEFORE is ill-formed.
    #[error("{1}")]
    Read(Side, ReadError),
    /// The entry names no function of BEFORE.
    #[error("there is no function @{0}")]
    NoSuchEntry(String),
    /// BEFORE defines no function.
    #[error("there is no function to check")]
    NothingToCheck,
}

/// The two versions of one function.
struct Pair<'a> {
    before: &'a Program<'a>,
    after: &'a Program<'a>,
    launch: &'a Launch,
}

/// Checks that the program in `after` refines the one in `before`.
pub fn check(before: &[u8], after: &[u8], options: &CheckOptions) -> Result<Report, CheckError> {
    let (read_before, read_after) =
        (|| read_side(Side::Before, before, options), || read_side(Side::After, after, options));
    let is_worth_a_thread = before.len().min(after.len()) > 1 << 16;
    let (before, after) =
        if is_worth_a_thread { rayon::join(read_before, read_after) } else { (read_before(), read_after()) };
    match (before?, after?) {
        (Ok(before), Ok(after)) => check_modules(&before, &after, options),
        (Err(verdict), _) | (_, Err(verdict)) => Ok(Report::of_file(verdict)),
    }
}

/// Reads one side. Some reasons why that fails are verdicts.
pub(crate) fn read_side(
    side: Side,
    text: &[u8],
    options: &CheckOptions,
) -> Result<Result<Module, Verdict>, CheckError> {
    let stage = options.stages.map(|stages| stages[side as usize]);
    settle_reading(side, frontend::read_as(text, Reading { stage, target: options.target }, options.deadline))
}

/// Tells the failures to read a side that are verdicts from those that are errors.
pub(crate) fn settle_reading(
    side: Side,
    outcome: Result<Module, ReadError>,
) -> Result<Result<Module, Verdict>, CheckError> {
    match outcome {
        Ok(module) => Ok(Ok(module)),
        Err(ReadError::Unsupported(unsupported)) => Ok(Err(Verdict::Unsupported(side, unsupported))),
        Err(ReadError::IllFormed(ill_formed)) if side == Side::After => Ok(Err(Verdict::IllFormed(ill_formed))),
        Err(ReadError::TimedOut(timed_out)) => {
            Ok(Err(Verdict::Unknown(format!("{timed_out} while reading the input"))))
        }
        Err(error) => Err(CheckError::Read(side, error)),
    }
}

/// [`check`] for modules that the reader has verified.
pub(crate) fn check_modules(before: &Module, after: &Module, options: &CheckOptions) -> Result<Report, CheckError> {
    let [lowered_before, lowered_after] = [before, after].map(|module| lower(module, Purpose::Check));
    let mut scopes = Vec::new();
    pair_scopes(&lowered_before, &lowered_after, &mut scopes);
    let scopes: Vec<_> = scopes.into_iter().map(|(old, new)| (old, Symbols::new(old), new.map(Symbols::new))).collect();
    let mut tasks = Vec::new();
    for (module, old, new) in &scopes {
        let is_wanted = |function: &&Function| match &options.entry {
            _ if matches!(function.body, Body::External) => false,
            Some(entry) => function.name == *entry,
            // A private function that is called is checked as part of its callers, and an unused one may be deleted.
            None => {
                function.public
                    || (!old.is_used(&function.name)
                        && new.as_ref().is_some_and(|new| new.function(&function.name).is_some()))
            }
        };
        tasks.extend(module.functions.iter().filter(is_wanted).map(|function| (function, old, new.as_ref())));
    }
    let judge = |&(function, old, new): &(&Function, &Symbols, Option<&Symbols>)| {
        let (verdict, assumptions) =
            judge(function, old, new, after, options).unwrap_or_else(|verdict| (verdict, Vec::new()));
        Judgement { function: Some(function.name.clone()), verdict, assumptions }
    };
    // Starting the thread pool would be a good part of the time for one small kernel.
    let judgements =
        if tasks.len() > 1 { tasks.par_iter().map(judge).collect() } else { tasks.iter().map(judge).collect() };
    Report::new(judgements)
        .ok_or_else(|| options.entry.clone().map_or(CheckError::NothingToCheck, CheckError::NoSuchEntry))
}

/// Pairs nested modules by name, and those without one by order.
fn pair_scopes<'m>(before: &'m Module, after: &'m Module, pairs: &mut Vec<(&'m Module, Option<&'m Module>)>) {
    pairs.push((before, Some(after)));
    let mut counterparts = itertools::Itertools::into_group_map_by(after.modules.iter().rev(), |module| &module.name);
    for inner in &before.modules {
        match counterparts.get_mut(&inner.name).and_then(Vec::pop) {
            Some(counterpart) => pair_scopes(inner, counterpart, pairs),
            None => pairs.extend(inner.scopes().into_iter().map(|scope| (scope, None))),
        }
    }
}

fn judge<'a>(
    function: &'a Function,
    old: &'a Symbols<'a>,
    new: Option<&'a Symbols<'a>>,
    as_read: &Module,
    options: &CheckOptions,
) -> Result<(Verdict, Vec<Assumption>), Verdict> {
    options.deadline.check().map_err(|timed_out| Verdict::Unknown(timed_out.to_string()))?;
    // PyPTO's passes may rename a kernel or give it further parameters, so that is no fault there.
    let misfit = |IllFormed { cause, span }| match function.tiling {
        Some(_) => Verdict::Unsupported(Side::After, Unsupported::new(format!("a step after which {cause}"), span)),
        None => Verdict::IllFormed(IllFormed { cause, span }),
    };
    let is_callable = |other: &&Function| !matches!(other.body, Body::External) && (other.public || !function.public);
    let Some((new, counterpart)) = new.and_then(|new| Some((new, new.function(&function.name).filter(is_callable)?)))
    else {
        let cause = format!("@{} is missing, or no longer public", function.name);
        return Err(misfit(IllFormed { cause, span: Span { line: 1, column: 1 } }));
    };
    let before = &Program::new(old, function).map_err(|unsupported| Verdict::Unsupported(Side::Before, unsupported))?;
    let after =
        &Program::new(new, counterpart).map_err(|unsupported| Verdict::Unsupported(Side::After, unsupported))?;
    let launch = &Launch::new(before, after, options.launch).map_err(|error| match error {
        LaunchError::Unsupported(side, unsupported) => Verdict::Unsupported(side, unsupported),
        LaunchError::IllFormed(ill_formed) => misfit(ill_formed),
    })?;
    if function.tiling.is_some() {
        tiles::require_same_protocol(before, after)?;
    }
    let (mut verdict, assumptions) =
        strategy::decide(&Pair { before, after, launch }, options.assume, options.deadline);
    if let Verdict::Refuted(found) = &mut verdict
        && counterpart.tiling.is_some_and(|tiling| tiling.stage != Stage::Values)
    {
        found.overwrite = tiles::explain(before, as_read, found, options.launch, options.deadline);
    }
    Ok((verdict, assumptions))
}
