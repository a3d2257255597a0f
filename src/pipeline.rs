//! Runs passes and certifies each.

use std::time::{Duration, Instant};

use crate::{
    check::{CheckError, CheckOptions, Report, Verdict, check_modules, read_side},
    emit,
    ir::{Body, Module},
    passes::{MemoryUse, Output, Pass, PassError},
    semantics::launch::Side,
};

/// One pass of a pipeline.
#[derive(Clone, Debug)]
pub struct Step {
    /// The pass.
    pub pass: Pass,
    /// The check of its output against its input.
    pub report: Report,
    /// Its output as MLIR, to which the report's positions in AFTER refer; empty if it gave none.
    pub text: String,
    /// What it did to each on-chip memory of each function.
    pub memory: Vec<MemoryUse>,
    /// How long the pass and its check took.
    pub time: Duration,
}

/// The steps of a pipeline, up to the first that was not proved.
#[derive(Clone, Debug)]
pub struct Optimized {
    /// The steps.
    pub steps: Vec<Step>,
}

impl Optimized {
    /// The final program as MLIR, if every step was proved.
    pub fn output(&self) -> Option<&str> {
        self.steps.last().filter(|step| step.report.verdict().is_proved()).map(|step| step.text.as_str())
    }
}

/// Runs `passes` on the program in `source`. Each output is certified as it is printed and read back.
pub fn optimize(source: &[u8], passes: &[Pass], options: &CheckOptions) -> Result<Optimized, CheckError> {
    let stages = options.stages.or_else(|| passes.iter().find_map(|pass| pass.stages()));
    // A pass changes every function, so every function is checked.
    let options = CheckOptions { entry: None, stages, ..options.clone() };
    let mut input = read_side(Side::Before, source, &options)?;
    let mut steps = Vec::new();
    for &pass in passes {
        let start = Instant::now();
        let mut memory = Vec::new();
        let transformed = input.and_then(|module| {
            let output = transform(pass, &module, &options)?;
            memory = output.memory;
            Ok((emit::mlir(&output.module), module))
        });
        let (text, output) = match &transformed {
            Ok((text, _)) => (text.clone(), read_side(Side::After, text.as_bytes(), &options)?),
            Err(verdict) => (String::new(), Err(verdict.clone())),
        };
        let report = match (&transformed, &output) {
            (Ok((_, before)), Ok(after)) => check_modules(before, after, &options)?,
            (_, Err(verdict)) | (Err(verdict), _) => Report::of_file(verdict.clone()),
        };
        let is_proved = report.verdict().is_proved();
        steps.push(Step { pass, report, text, memory, time: start.elapsed() });
        if !is_proved {
            break;
        }
        input = output;
    }
    Ok(Optimized { steps })
}

fn transform(pass: Pass, module: &Module, options: &CheckOptions) -> Result<Output, Verdict> {
    let unsupported = |unsupported| Verdict::Unsupported(Side::Before, unsupported);
    for function in module.scopes().into_iter().flat_map(|scope| &scope.functions) {
        if let Body::Unsupported(construct) = &function.body {
            return Err(unsupported(construct.clone()));
        }
    }
    pass.run(module, options.assume, options.deadline).map_err(|error| match error {
        PassError::Unsupported(construct) => unsupported(construct),
        PassError::TimedOut(timed_out) => Verdict::Unknown(format!("{timed_out} in the pass")),
    })
}
