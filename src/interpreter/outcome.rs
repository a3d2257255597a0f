//! Runs one function for a user, and collects what can be observed of it.

use std::collections::BTreeMap;

use super::{
    concrete::{Cell, Concrete},
    fault::{Fault, Stop},
    inputs::{Inputs, InputsError},
    lane::Lane,
    machine::{Budget, Machine},
    value::Scalar,
};
use crate::{
    ir::{Body, Function, Module, Type, Unsupported},
    limits::{Deadline, TimedOut},
    lowering::{Purpose, lower},
    semantics::{
        LaunchOptions,
        event::Signature,
        launch::{Launch, LaunchError, Side},
        program::{Program, Symbols},
    },
};

/// What to run, and on what.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// The function; may be left out if there is only one public one.
    pub entry: Option<String>,
    /// The lanes, if the function does not tell.
    pub launch: LaunchOptions,
    /// The inputs.
    pub inputs: Inputs,
    /// When to give up.
    pub deadline: Deadline,
}

/// Why there is no [`Outcome`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RunError {
    /// The entry names no function.
    #[error("there is no function @{0}")]
    NoSuchEntry(String),
    /// No entry was given, and this many functions could be meant.
    #[error("there are {0} functions to choose from; name one with --entry")]
    AmbiguousEntry(usize),
    /// The function uses something that tilecert does not model.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// The inputs do not fit it.
    #[error(transparent)]
    Inputs(#[from] InputsError),
    /// A tile or the memory in use outgrew the interpreter.
    #[error("the run needs more memory than the interpreter's limit")]
    TooLarge,
    /// The deadline passed.
    #[error(transparent)]
    TimedOut(#[from] TimedOut),
}

/// What a run did.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The function.
    pub function: String,
    /// The inputs, with every scalar and shape filled in.
    pub inputs: Inputs,
    /// What each lane returned and called.
    pub lanes: Vec<LaneOutcome>,
    /// The argument and global buffers that were written.
    pub buffers: Vec<BufferOutcome>,
    /// The undefined behaviour that ended the run early, if any did.
    pub fault: Option<Fault>,
}

/// What one lane did.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct LaneOutcome {
    /// The elements of each result, in row-major order.
    pub results: Vec<Vec<Scalar>>,
    /// The unknown ops and external functions that it ran, in order.
    pub calls: Vec<Call>,
}

/// One execution of an unknown op or external function.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Call {
    /// Its name.
    pub name: String,
    /// The elements of each operand, in row-major order.
    pub operands: Vec<Vec<Scalar>>,
}

/// The final state of one buffer.
#[derive(Clone, Debug, serde::Serialize)]
pub struct BufferOutcome {
    /// `%A` or `@g`.
    pub name: String,
    /// Its extents.
    pub shape: Vec<i64>,
    /// The elements that were written, by row-major position.
    pub written: BTreeMap<i64, Scalar>,
}

/// Interprets a function of `module`.
pub fn run(module: &Module, options: &RunOptions) -> Result<Outcome, RunError> {
    let module = lower(module, Purpose::Check);
    let (scope, function) = find_entry(&module, options.entry.as_deref())?;
    let symbols = Symbols::new(scope);
    let program = Program::new(&symbols, function)?;
    if let Some(&span) = program.unknown_functions.values().next() {
        return Err(Unsupported::new("running an op whose arithmetic is not modelled", span).into());
    }
    let launch = Launch::new(&program, &program, options.launch).map_err(|error| match error {
        LaunchError::Unsupported(_, unsupported) => unsupported,
        LaunchError::IllFormed(conflict) => Unsupported::new(format!("a function in which {conflict}"), conflict.span),
    })?;
    let environment = options.inputs.resolve(&program, &launch)?;
    let budget = Budget { steps: u64::MAX, deadline: options.deadline };
    let machine = Machine::run(&program, &launch, Side::Before, &environment, Concrete::default(), budget)
        .map_err(|stop| if matches!(stop, Stop::TimedOut) { TimedOut.into() } else { RunError::TooLarge })?;
    let buffers = launch.buffers.iter().filter(|(_, buffer)| buffer.compared).map(|(id, buffer)| {
        let element = |position| (position, Scalar::of(buffer.ty.element, machine.memory.inspect(id, position).0));
        let written = machine.memory.written(id).map(element).collect();
        BufferOutcome { name: buffer.name.clone(), shape: environment.shapes[&id].clone(), written }
    });
    Ok(Outcome {
        function: function.name.clone(),
        inputs: Inputs::describe(&environment, &program, &launch),
        lanes: machine.lanes.iter().map(|lane| lane_outcome(lane, function)).collect(),
        buffers: buffers.filter(|buffer| !buffer.written.is_empty()).collect(),
        fault: machine.fault.clone(),
    })
}

fn find_entry<'a>(module: &'a Module, entry: Option<&str>) -> Result<(&'a Module, &'a Function), RunError> {
    let functions = module.scopes().into_iter().flat_map(|scope| scope.functions.iter().map(move |f| (scope, f)));
    let mut candidates: Vec<_> = functions.filter(|(_, function)| !matches!(function.body, Body::External)).collect();
    if let Some(entry) = entry {
        let named = candidates.into_iter().find(|(_, function)| function.name == entry);
        return named.ok_or_else(|| RunError::NoSuchEntry(entry.to_owned()));
    }
    if candidates.iter().any(|(_, function)| function.public) {
        candidates.retain(|(_, function)| function.public);
    }
    if let [only] = candidates[..] { Ok(only) } else { Err(RunError::AmbiguousEntry(candidates.len())) }
}

fn lane_outcome(lane: &Lane, function: &Function) -> LaneOutcome {
    let scalars = |ty: &Type, cells: &[Cell]| cells.iter().map(|&cell| Scalar::of(ty.element(), cell)).collect();
    let calls = lane.events.iter().map(|event| {
        let operands = event.op.operands.iter().zip(&event.operands);
        Call {
            name: Signature::of(event.op, event.function).name(),
            operands: operands.map(|(&value, (_, cells))| scalars(&event.function.values[value], cells)).collect(),
        }
    });
    LaneOutcome {
        results: function.results.iter().zip(&lane.returned).map(|(ty, datum)| scalars(ty, datum.cells())).collect(),
        calls: calls.collect(),
    }
}
