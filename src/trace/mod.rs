//! Checks every step of a compiler's own dumps, to name the first wrong pass.
//!
//! A layout finds the steps, each a comparison of two programs. Equal comparisons become one job, and the jobs share
//! the threads and the time. The steps can be looked at while that goes on.

mod comparison;
mod error;
mod jobs;
mod layout;
mod mlir;
mod scope;
mod source_map;
mod step;

use std::path::{Path, PathBuf};

use itertools::Itertools;

pub use error::{Cause, TraceError};
pub use step::{Findings, Label, Note, Step, first_refuted};

use self::{jobs::Jobs, layout::Planned};
use crate::check::CheckOptions;

/// Which steps to check.
#[derive(Clone, Debug, Default)]
pub struct TraceOptions {
    /// The initial IR, which an MLIR log lacks.
    pub input: Option<PathBuf>,
    /// The first step, by its number or as the first of that pass.
    pub from: Option<String>,
    /// The last step, by its number or as the last of that pass.
    pub to: Option<String>,
}

/// The steps of one run of a compiler, and what is known of them so far.
pub struct Trace {
    steps: Vec<Planned>,
    jobs: Jobs,
    options: CheckOptions,
}

impl Trace {
    /// Finds the steps in a PyPTO dump folder, or in a log or tree that `mlir-opt` printed.
    pub fn open(path: &Path, trace: &TraceOptions, options: &CheckOptions) -> Result<Self, TraceError> {
        let steps = layout::find_steps(path, trace.input.as_deref(), options)?;
        let steps = select(steps, trace).map_err(|cause| TraceError::new(path, cause))?;
        let jobs = Jobs::new(steps.iter().flat_map(|step| step.bridge.iter().chain([&step.comparison])));
        Ok(Self { steps, jobs, options: options.clone() })
    }

    /// Checks the steps on all threads of the current pool, before the deadline given to [`Self::open`].
    pub fn check(&self) {
        self.jobs.run(&self.options);
    }

    /// How many of the distinct checks are done, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        self.jobs.progress()
    }

    /// The steps, in order. One that is not yet checked is `unknown`, as if the time had run out.
    pub fn steps(&self) -> Vec<Step> {
        let mut follows_proof = false;
        let step = |planned: &Planned| {
            let mut step = self.jobs.step(&planned.label, &planned.comparison, planned.note);
            let is_proved = step.is_proved();
            // After a step that is not proved, nothing rests on the reading that it gave its output.
            if let Some(bridge) = planned.bridge.as_ref().filter(|_| follows_proof) {
                step.cap(self.jobs.step(&planned.label, bridge, bridge.stages().map(Note::Bridge)));
            }
            follows_proof = is_proved;
            step
        };
        self.steps.iter().map(step).collect()
    }
}

fn select(mut steps: Vec<Planned>, TraceOptions { from, to, .. }: &TraceOptions) -> Result<Vec<Planned>, Cause> {
    let matches = |name: &String| {
        let all = steps.iter().positions(|step| step.label.answers_to(name));
        all.minmax().into_option().ok_or_else(|| Cause::NoSuchStep(name.clone()))
    };
    let start = from.as_ref().map(matches).transpose()?.map_or(0, |(first, _)| first);
    let end = to.as_ref().map(matches).transpose()?.map_or(steps.len(), |(_, last)| last + 1);
    if start >= end {
        return Err(if steps.is_empty() { Cause::NoSteps } else { Cause::EmptyRange });
    }
    steps.truncate(end);
    steps.drain(..start);
    steps[0].bridge = None;
    Ok(steps)
}
