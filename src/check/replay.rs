//! Runs both sides on one input and finds the first thing that AFTER does and BEFORE does not allow.

use itertools::{EitherOrBoth, Itertools};

use super::{
    Pair,
    finding::{CallSite, Finding, Mismatch, Observable},
    tiles::is_replay_faithful,
};
use crate::{
    interpreter::{
        Scalar, Site,
        concrete::{Cell, Concrete, Number},
        environment::Environment,
        lane::{Datum, Event},
        machine::{Budget, Machine},
    },
    ir::{ScalarType, Span},
    semantics::{Domain, event::Signature, launch::Side, program::Program, view::View},
};

/// What one input showed.
pub enum Trial {
    /// BEFORE is defined, and AFTER does nothing that it plainly does not allow.
    Agrees,
    Differs(Finding),
    /// BEFORE is undefined or depends on arbitrary values.
    Useless,
    OutOfBudget,
}

/// Tries one input, and takes the steps it used from `budget`.
pub fn replay(pair: &Pair, environment: &Environment, domain: Concrete, budget: &mut Budget) -> Trial {
    let mut run = |program, side| {
        let machine = Machine::run(program, pair.launch, side, environment, domain, *budget).ok()?;
        budget.steps = machine.steps_left();
        Some(machine)
    };
    let Some(before) = run(pair.before, Side::Before) else { return Trial::OutOfBudget };
    if before.fault.is_some() || !before.steering.is_none() {
        return Trial::Useless;
    }
    let Some(after) = run(pair.after, Side::After) else { return Trial::OutOfBudget };
    if after.steering.slack > 0.0 || !is_replay_faithful(pair) {
        return Trial::Agrees;
    }
    let finding = after.fault.clone().map(Finding::Fault);
    // Where a result repeats a buffer, the store says more than the `return`.
    let finding = finding.or_else(|| calls(&before, &after)).or_else(|| buffers(pair, &before, &after));
    finding.or_else(|| results(pair, &before, &after)).map_or(Trial::Agrees, Trial::Differs)
}

/// Whether `after` is certainly not a value that `before` allows.
fn contradicts(ty: ScalarType, before: Cell, after: Cell) -> bool {
    let slack = f64::from(before.doubt().slack + after.doubt().slack);
    if before.poison || before.doubt().unwritten || slack.is_infinite() {
        return false;
    }
    match ty.float().map(|format| [before, after].map(|cell| format.decode(cell.pattern))) {
        _ if after.poison => true,
        Some([a, b]) if a.is_nan() || b.is_nan() => a.is_nan() != b.is_nan(),
        Some([a, b]) if slack > 0.0 => (a - b).abs() > slack,
        _ => slack == 0.0 && before.pattern != after.pattern,
    }
}

/// The index of the first element that differs, and both values.
fn first_difference(
    ty: ScalarType,
    shape: &[i64],
    before: &[Cell],
    after: &[Cell],
) -> Option<(Vec<i64>, Scalar, Scalar)> {
    let (position, (&old, &new)) = before.iter().zip(after).find_position(|&(&old, &new)| contradicts(ty, old, new))?;
    let d = Concrete::default();
    let index = d.delinearize(d.int(position as i128), shape).iter().map(|i| i.value as i64).collect();
    Some((index, Scalar::of(ty, old), Scalar::of(ty, new)))
}

fn calls(before: &Machine, after: &Machine) -> Option<Finding> {
    (0..).zip(before.lanes.iter().zip(&after.lanes)).find_map(|(lane, (old_lane, new_lane))| {
        old_lane.events.iter().zip_longest(&new_lane.events).enumerate().find_map(|(position, events)| {
            let signature =
                |event: &Event| CallSite { name: Signature::of(event.op, event.function).name(), span: event.op.span };
            match events {
                EitherOrBoth::Both(old, new) if is_same_call(before, old, new) => {
                    operands(among_others(before, lane), position, old, new)
                }
                _ => {
                    let (expected, actual) = events.map_any(signature, signature).left_and_right();
                    Some(Finding::OtherCall { lane, position, expected, actual })
                }
            }
        })
    })
}

/// Whether the events have one signature and are given the same parts of the same buffers. Which of its own
/// allocations a side passes cannot be told from outside.
fn is_same_call(before: &Machine, old: &Event, new: &Event) -> bool {
    let identity = |view: &View<Number>| {
        let outside = before.is_outside(view.storage).then(|| (view.storage, view.origin[0].value));
        (outside, view.axes.iter().map(|axis| axis.size.value).collect_vec())
    };
    let same_view = |((a, _), (b, _)): (&(Datum, _), &(Datum, _))| match (a, b) {
        (Datum::View(a), Datum::View(b)) => identity(a) == identity(b),
        _ => true,
    };
    Signature::of(old.op, old.function) == Signature::of(new.op, new.function)
        && old.operands.iter().zip(&new.operands).all(same_view)
}

/// The lane, unless it is the only one.
fn among_others(machine: &Machine, lane: u32) -> Option<u32> {
    (machine.lanes.len() > 1).then_some(lane)
}

fn operands(lane: Option<u32>, position: usize, old: &Event, new: &Event) -> Option<Finding> {
    old.operands.iter().zip(&new.operands).enumerate().find_map(|(operand, ((datum, old_cells), (_, new_cells)))| {
        let ty = &old.function.values[old.op.operands[operand]];
        let shape = match datum {
            Datum::View(view) => view.axes.iter().map(|axis| axis.size.value as i64).collect(),
            _ => ty.shape().to_vec(),
        };
        let (element, expected, actual) = first_difference(ty.element(), &shape, old_cells, new_cells)?;
        let observable = Observable::Operand { call: Signature::of(old.op, old.function).name(), position, operand };
        let (before, after) = (Some(old.op.span), Some(new.op.span));
        Some(Finding::Mismatch(Mismatch { observable, element, lane, expected, actual, before, after }))
    })
}

/// The op that defines result `number`, or the `return` if that is a parameter.
fn origin(program: &Program, number: usize) -> Option<Span> {
    let value = program.body.yielded()[number];
    program.body.ops.iter().find(|op| op.results.contains(&value)).or(program.body.ops.last()).map(|op| op.span)
}

fn results(pair: &Pair, before: &Machine, after: &Machine) -> Option<Finding> {
    (0..).zip(before.lanes.iter().zip(&after.lanes)).find_map(|(lane, (old, new))| {
        pair.before.function.results.iter().enumerate().find_map(|(number, ty)| {
            let (element, expected, actual) =
                first_difference(ty.element(), ty.shape(), old.returned[number].cells(), new.returned[number].cells())?;
            let lane = among_others(before, lane);
            let (before, after) = (origin(pair.before, number), origin(pair.after, number));
            Some(Finding::Mismatch(Mismatch {
                observable: Observable::Result(number),
                element,
                lane,
                expected,
                actual,
                before,
                after,
            }))
        })
    })
}

fn buffers(pair: &Pair, before: &Machine, after: &Machine) -> Option<Finding> {
    pair.launch.buffers.iter().filter(|(_, buffer)| buffer.compared).find_map(|(id, buffer)| {
        let ty = buffer.ty.element;
        let differs = |&position: &i64| {
            contradicts(ty, before.memory.inspect(id, position).0, after.memory.inspect(id, position).0)
        };
        let position =
            before.memory.written(id).chain(after.memory.written(id)).sorted_unstable().dedup().find(differs)?;
        let [(old, old_writer), (new, new_writer)] = [before, after].map(|side| side.memory.inspect(id, position));
        let span = |writer: Option<Site>| writer.map(|site| site.span);
        Some(Finding::Mismatch(Mismatch {
            observable: Observable::Buffer(buffer.name.clone()),
            element: before.memory.allocation(id).place(position).element,
            lane: among_others(before, new_writer.or(old_writer).map_or(0, |site| site.lane)),
            expected: Scalar::of(ty, old),
            actual: Scalar::of(ty, new),
            before: span(old_writer),
            after: span(new_writer),
        }))
    })
}
