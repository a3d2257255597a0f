//! Inputs worth trying, from plain to odd.

use super::Pair;
use crate::{
    interpreter::{
        Fill,
        environment::{Environment, Source},
        inputs::{ample_extent, is_addressable},
    },
    ir::{ScalarType, Type},
    semantics::launch::Role,
};

/// The value of every integer parameter in the first trials. Three iterations show most faults of a loop.
const OPENINGS: [i64; 4] = [3, 1, 0, 2];
const FILLS: [Fill; 7] =
    [Fill::Counting, Fill::Random, Fill::Positive, Fill::Small, Fill::Boundary, Fill::Random, Fill::Ones];
/// The first trial with random data. Its integer parameters are small.
pub const RANDOM_TRIAL: u64 = 3;

/// The positions of the scalar integer parameters, with their types.
pub fn integer_parameters(pair: &Pair) -> Vec<(usize, ScalarType)> {
    let parameters = pair.before.function.parameters.iter().zip(&pair.launch.roles).enumerate();
    let integer = |(position, (parameter, role)): (usize, (&crate::ir::Parameter, &Role))| match parameter.ty {
        Type::Scalar(ty) if ty.float().is_none() && *role != Role::LaneId => Some((position, ty)),
        _ => None,
    };
    parameters.filter_map(integer).collect()
}

/// Roomy buffers that do not overlap, and `scalar` in every integer parameter.
pub fn plain_environment(pair: &Pair, scalar: i64) -> Environment {
    let mut environment = Environment::default();
    set_shapes(pair, &mut environment, |_| ample_extent(pair.before));
    for (position, _) in integer_parameters(pair) {
        environment.pin(Source::Argument { position, lane: 0 }, 0, scalar);
    }
    environment
}

/// Gives each dynamic axis the extent that `extent` has for its number, or less if the buffer would be too large.
pub fn set_shapes(pair: &Pair, environment: &mut Environment, extent: impl Fn(u64) -> i64) {
    for (id, buffer) in pair.launch.buffers.iter() {
        let dynamic = |axis: usize| extent((id.0 * 64 + axis) as u64);
        let shape_up_to = |cap: i64| -> Vec<i64> {
            buffer
                .ty
                .shape
                .iter()
                .enumerate()
                .map(|(axis, fixed)| fixed.unwrap_or_else(|| dynamic(axis).min(cap)))
                .collect()
        };
        let mut shapes = [i64::MAX, 1 << 20, 4096, 64, 4].into_iter().map(shape_up_to);
        environment.shapes.insert(
            id,
            shapes.find(|shape| is_addressable(shape, buffer.ty.element)).unwrap_or_else(|| shape_up_to(1)),
        );
    }
}

/// The inputs of trial number `number`. With `overlap`, the buffers that may share bytes do.
pub fn trial(pair: &Pair, number: u64, overlap: bool) -> Environment {
    let opening = OPENINGS.get(number as usize);
    let mut environment = plain_environment(pair, opening.copied().unwrap_or(0));
    environment.seed = number;
    environment.fill = FILLS[(number.saturating_sub(2) % FILLS.len() as u64) as usize];
    let dice = environment.clone();
    let landmarks: Vec<i64> = pair.before.landmarks.union(&pair.after.landmarks).copied().take(256).collect();
    let number_for = |key: (u64, u64)| {
        let (kind, which) = (dice.draw(key) % 8, dice.draw((key, 1u64)));
        match landmarks.get(which as usize % landmarks.len().max(1)) {
            Some(landmark) if kind < 2 => landmark.wrapping_add((dice.draw((key, 2u64)) % 3) as i64 - 1),
            _ if kind < 4 => (which % (2 * pair.before.widest_axis as u64 + 8)) as i64,
            _ => (which % 11) as i64 - 2,
        }
    };
    if opening.is_none() {
        for (position, ty) in integer_parameters(pair) {
            let source = Source::Argument { position, lane: 0 };
            let limit = if ty == ScalarType::Index { 1 << 20 } else { i64::MAX };
            environment.pin(source, 0, number_for((0, position as u64)).clamp(-limit, limit));
            if ty != ScalarType::Index && environment.fill == Fill::Boundary {
                environment.pinned.remove(&source);
            }
        }
        // A third each: roomy buffers, equal ones, and unrelated ones.
        if !number.is_multiple_of(3) {
            set_shapes(pair, &mut environment, |axis| number_for((1, axis * (number % 3 - 1))).clamp(0, 1 << 20));
        }
    }
    for &id in
        pair.launch.buffers.overlapping().iter().filter(|&&id| overlap && pair.launch.buffers[id].ty.layout.is_none())
    {
        let shift = if opening.is_some() {
            (id.0 as i64 + number as i64) % 2
        } else {
            number_for((2, id.0 as u64)).clamp(0, 1 << 20)
        };
        environment.addresses.insert(id, shift * i64::from(pair.launch.buffers[id].ty.element.bytes()));
    }
    environment
}
