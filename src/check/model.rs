//! Turns a solver's model into inputs for the interpreter.

use super::{Pair, trials::plain_environment};
use crate::{
    interpreter::{
        environment::{Environment, Source},
        inputs::is_addressable,
    },
    semantics::{Domain, buffers::Contents, launch::Role},
    symbolic::{Execution, Input, World},
    term::{Head, Term, TermMap},
};

/// The inputs that `model` describes. Floats are left to the fill, since the solver knows nothing about them.
pub fn environment_of(pair: &Pair, world: &World, before: &Execution, model: &TermMap<i128>) -> Environment {
    let (d, buffers) = (&world.terms, &pair.launch.buffers);
    let mut known = TermMap::default();
    let leaves = |term: Term, _: &[i128]| {
        model.get(&term).copied().unwrap_or(0.clamp(d.range(term).least, d.range(term).greatest))
    };
    let mut value = |term| d.evaluate(term, &leaves, &mut known) as i64;
    let meaning = |(&term, &value): (&Term, &i128)| match *d.head(term) {
        Head::Apply(symbol) => {
            world.meaning(symbol).filter(|(_, ty)| ty.float().is_none()).map(|(input, _)| (input, term, value as i64))
        }
        _ => None,
    };
    let mut inputs: Vec<_> = model.iter().filter_map(meaning).collect();
    inputs.sort_by_key(|&(input, term, _)| (!matches!(input, Input::Size(..)), term));

    let mut environment = plain_environment(pair, 0);
    for (input, term, given) in inputs {
        let arguments: Vec<i64> = d.arguments(term).iter().map(|&argument| value(argument)).collect();
        let (source, shape) = match input {
            Input::Size(id, axis) => {
                let shape = environment.shapes.get_mut(&id).expect("every buffer has a shape");
                let plain = std::mem::replace(&mut shape[axis], given);
                if !is_addressable(shape, buffers[id].ty.element) {
                    shape[axis] = plain;
                }
                continue;
            }
            Input::Unwritten(_) | Input::TripCount(..) | Input::Overlap { .. } | Input::Blend { .. } => continue,
            // A global with an initializer may never come to hold anything else.
            Input::Contents(id) if matches!(buffers[id].contents, Contents::Input(Some(_))) => continue,
            Input::Contents(id) => (Source::Buffer(id), environment.shapes[&id].clone()),
            Input::Argument(position) => {
                let lane = if pair.launch.roles[position] == Role::PerLane { arguments[0] as u32 } else { 0 };
                (Source::Argument { position, lane }, pair.before.function.parameters[position].ty.shape().to_vec())
            }
            Input::Output { event, slot } => {
                let Some(ty) = before.events.get(event).and_then(|event| event.signature.result(slot)) else {
                    continue;
                };
                let Some(&lane) = arguments.len().checked_sub(ty.shape().len() + 1).map(|at| &arguments[at]) else {
                    continue;
                };
                let earlier =
                    before.events[..event].iter().map(|earlier| world.at_lane(earlier.scope.path, d.number(lane)));
                let call = earlier.filter(|&happens| value(happens) == 1).count();
                (Source::Call { lane: lane as u32, call, slot }, ty.shape().to_vec())
            }
        };
        let Some(index) = arguments.len().checked_sub(shape.len()).map(|start| &arguments[start..]) else { continue };
        if index.iter().zip(&shape).all(|(i, &extent)| (0..extent).contains(i)) {
            environment.pin(source, index.iter().zip(&shape).fold(0, |sum, (i, extent)| sum * extent + i), given);
        }
    }
    environment
}
