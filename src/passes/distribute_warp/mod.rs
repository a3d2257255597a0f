//! The `distribute-warp` pass: replaces each `gpu.warp_execute_on_lane_0` by code that all lanes share.
//!
//! A layout belongs to a use, not to a value. For each region, [`plan`] follows the layouts that its results and
//! writes demand back to their sources, by the [`rules`] of each op. [`region`] then emits each op once for each
//! layout that is demanded of it, at its original position, so that no access moves past another. What must happen
//! exactly once runs on lane 0, and [`barriers`] orders the accesses that different lanes now make.

mod barriers;
mod buffers;
mod code;
mod footprint;
mod function;
mod guards;
mod hints;
mod indices;
mod layout;
mod pieces;
mod plan;
mod reduction;
mod region;
mod rules;
mod scratch;
mod uniformity;
mod warp;

use self::{buffers::Buffers, indices::Indices, scratch::Scratch, uniformity::Varying};
use super::PassError;
use crate::{
    check::Assume,
    ir::{Body, Function, Module, Unsupported, Values},
    limits::Deadline,
    semantics::{
        LaunchOptions,
        launch::{Launch, LaunchError, Role},
        program::{Program, Symbols},
    },
};

/// What is known of the function under way. All values are those of the input.
struct Context<'a> {
    types: &'a Values,
    lanes: u32,
    /// Whether float sums and products may be regrouped.
    reassoc: bool,
    /// Whether code of this module calls it, which may access anything before and after.
    is_called: bool,
    varying: &'a Varying,
    indices: Indices,
    buffers: Buffers<'a>,
    deadline: Deadline,
}

/// Distributes every function of `module` and of the modules in it.
pub fn run(module: &Module, assume: Assume, deadline: Deadline) -> Result<Module, PassError> {
    let symbols = Symbols::new(module);
    let launches = module.functions.iter().map(|function| {
        deadline.check()?;
        Ok(launch(&symbols, function)?)
    });
    let launches = launches.collect::<Result<Vec<_>, PassError>>()?;
    let varying = uniformity::analyse(module, &launches);
    let mut scratch = Scratch::new(module);
    let mut functions = Vec::new();
    for (function, launch, varying) in itertools::izip!(&module.functions, &launches, &varying) {
        let mut output = function.clone();
        if let (Some(launch), Body::Defined(body)) = (launch, &function.body) {
            let is_called = symbols.is_used(&function.name);
            let context = Context {
                types: &function.values,
                lanes: launch.lanes,
                reassoc: assume.reassoc,
                is_called,
                varying,
                indices: Indices::new(&function.values, body),
                buffers: Buffers::new(&symbols, function, body, assume.no_alias),
                deadline,
            };
            let (values, body) = function::distribute(&context, body, &mut scratch)?;
            (output.values, output.body, output.warp_size) = (values, Body::Defined(body), Some(launch.lanes));
            for (parameter, &role) in output.parameters.iter_mut().zip(&launch.roles) {
                parameter.lane_id |= role == Role::LaneId;
            }
        }
        functions.push(output);
    }
    Ok(Module {
        name: module.name.clone(),
        inert_attributes: module.inert_attributes.clone(),
        globals: module.globals.iter().cloned().chain(scratch.into_globals()).collect(),
        functions,
        modules: module.modules.iter().map(|inner| run(inner, assume, deadline)).collect::<Result<_, _>>()?,
    })
}

/// How `function` is started, if it or a function that it calls has a warp op.
fn launch<'a>(symbols: &'a Symbols<'a>, function: &'a Function) -> Result<Option<Launch>, Unsupported> {
    if matches!(function.body, Body::External) {
        return Ok(None);
    }
    let program = Program::new(symbols, function)?;
    let launch = (!program.warps.is_empty()).then(|| Launch::new(&program, &program, LaunchOptions::default()));
    launch.transpose().map_err(|error| match error {
        LaunchError::Unsupported(_, unsupported) => unsupported,
        LaunchError::IllFormed(mismatch) => Unsupported::new("a function with warps of two sizes", mismatch.span),
    })
}
