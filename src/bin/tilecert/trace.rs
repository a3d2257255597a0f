//! The `trace` command, whose steps the main thread can show while they are being checked.

use std::{path::Path, sync::OnceLock, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use tilecert::{
    Verdict,
    limits::TimedOut,
    report::{json, table},
    trace::{Step, Trace, TraceError, TraceOptions},
};

use crate::{
    arguments::{Allowance, Common, Format, TraceArguments},
    commands::{Response, Status, status},
};

/// The trace of this run, once its steps are found.
pub type Shared = OnceLock<Trace>;

pub fn carry_out(arguments: &TraceArguments, common: &Common, shared: &Shared) -> Result<Response, Response> {
    let TraceArguments { path, input, from, to, entry, .. } = arguments.clone();
    let trace = Trace::open(&path, &TraceOptions { input, from, to }, &common.options(entry.as_deref()));
    let trace = trace.map_err(|error| unusable(&error))?;
    shared.get_or_init(|| trace).check();
    Ok(so_far(arguments, common.format, shared))
}

/// The report, in which any step that is not finished has run out of time.
pub fn so_far(arguments: &TraceArguments, format: Format, shared: &Shared) -> Response {
    let steps = shared.get().map(Trace::steps).unwrap_or_default();
    let stdout = match format {
        Format::Text if steps.is_empty() => String::new(),
        Format::Text => table::trace(&steps),
        Format::Json => format!("{}\n", json::trace(&steps)),
    };
    if steps.is_empty() {
        return Response { stdout, ..Response::error(&arguments.path, None, TimedOut).inconclusive() };
    }
    let allows_unsupported = arguments.allow.contains(&Allowance::Unsupported);
    let gravest = steps.iter().filter(|step| !(allows_unsupported && is_only_unsupported(step)));
    let gravest = gravest.max_by_key(|step| step.gravity());
    let errors = steps.iter().filter_map(|step| step.outcome.as_ref().err());
    Response {
        status: gravest.map_or(Status::Success, |step| step.verdict().map_or(Status::InputError, status)),
        stdout,
        stderr: errors.map(|error| unusable(error).stderr).unique().collect(),
        file: None,
    }
}

fn unusable(error: &TraceError) -> Response {
    Response::error(Path::new(&error.file), error.span, error)
}

/// Whether all its functions are proved or unsupported.
fn is_only_unsupported(step: &Step) -> bool {
    step.outcome.as_ref().is_ok_and(|findings| {
        let mut verdicts = findings.report.judgements().iter().map(|judgement| &judgement.verdict);
        verdicts.all(|verdict| matches!(verdict, Verdict::Proved { .. } | Verdict::Unsupported(..)))
    })
}

/// A bar on standard error, if that is a terminal. It clears itself when dropped.
#[derive(Default)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    /// How long a run takes before it gets a bar, and the time between two updates.
    pub const INTERVAL: Duration = Duration::from_millis(300);

    pub fn show(&mut self, trace: &Trace) {
        let (done, total) = trace.progress();
        let bar = self.0.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} checks, {elapsed}");
            ProgressBar::new(total as u64).with_style(style.expect("the template is valid"))
        });
        bar.set_position(done as u64);
    }
}
