//! How a function is started: on how many lanes, and with what kind of input in each parameter.

use rustc_hash::FxHashSet;

use super::{buffers::Buffers, program::Program, view::StorageId};
use crate::{
    ir::{IllFormed, Op, OpKind, Type, Unsupported, Value},
    limits::MAX_LANES,
};

/// What the user says about the lanes of code that has no warp op to say it.
#[derive(Clone, Copy, Debug, Default)]
pub struct LaunchOptions {
    /// The number of lanes.
    pub warp_size: Option<u32>,
    /// The position of the parameter that receives the lane id.
    pub lane_argument: Option<usize>,
}

/// One of the two programs under comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// The input of the pass.
    Before,
    /// Its output.
    After,
}

/// What a parameter receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    LaneId,
    /// One value for all lanes; a `bounded` one is within [`crate::limits::MAX_EXTENT`] of zero.
    Uniform {
        bounded: bool,
    },
    /// A vector for each lane.
    PerLane,
    Buffer(StorageId),
}

/// Why two programs cannot be started alike.
#[derive(Clone, Debug)]
pub enum LaunchError {
    Unsupported(Side, Unsupported),
    /// AFTER does not fit the interface of BEFORE.
    IllFormed(IllFormed),
}

/// The interface that BEFORE sets and AFTER must keep.
pub struct Launch {
    pub lanes: u32,
    pub roles: Vec<Role>,
    pub buffers: Buffers,
    /// Whether either side can tell one NaN from another.
    pub sees_float_bits: bool,
}

impl Launch {
    /// To run one program, pass it as both sides.
    pub fn new(before: &Program, after: &Program, options: LaunchOptions) -> Result<Self, LaunchError> {
        check_signature(before, after).map_err(LaunchError::IllFormed)?;
        let lanes = lane_count(before, after, options)?;
        let buffers = Buffers::new(before, after)?;
        let lane_argument = lane_argument(before).or(options.lane_argument).or_else(|| lane_argument(after));
        let parameters = &before.function.parameters;
        if lane_argument.is_some_and(|position| parameters.get(position).is_none_or(|lane| lane.ty != Type::INDEX)) {
            let construct = "a lane id that is not an `index` parameter";
            return Err(LaunchError::Unsupported(Side::Before, Unsupported::new(construct, before.function.span)));
        }
        let seen_whole = values_seen_whole(before);
        let role = |(position, &value): (usize, &Value)| match &parameters[position].ty {
            _ if Some(position) == lane_argument => Role::LaneId,
            Type::MemRef(_) => Role::Buffer(buffers.argument(position)),
            Type::Vector(_) if lanes > 1 && !seen_whole.contains(&value) => Role::PerLane,
            _ => Role::Uniform { bounded: before.is_address(before.function, value) },
        };
        let roles = before.body.arguments.iter().enumerate().map(role).collect();
        Ok(Self { lanes, roles, buffers, sees_float_bits: before.sees_float_bits || after.sees_float_bits })
    }
}

fn check_signature(before: &Program, after: &Program) -> Result<(), IllFormed> {
    let (before, after) = (before.function, after.function);
    let same_parameters = before.parameters.iter().map(|p| &p.ty).eq(after.parameters.iter().map(|p| &p.ty));
    if same_parameters && before.results == after.results {
        Ok(())
    } else {
        Err(IllFormed { cause: format!("the type of @{} has changed", after.name), span: after.span })
    }
}

fn warp_size(op: &Op) -> u32 {
    if let OpKind::Warp { size } = op.kind { size } else { unreachable!("only warp ops are listed") }
}

fn lane_count(before: &Program, after: &Program, options: LaunchOptions) -> Result<u32, LaunchError> {
    let stated = |program: &Program| program.warps.first().map(|op| warp_size(op)).or(program.function.warp_size);
    let unsupported =
        |side, construct: &str, span| Err(LaunchError::Unsupported(side, Unsupported::new(construct, span)));
    let Some(lanes) = stated(before).or(options.warp_size).or_else(|| stated(after)) else {
        let construct =
            "code for a warp of unknown size (give --warp-size, and --lane-argument if one holds the lane id)";
        return match (before.lane_op, after.lane_op) {
            (Some(span), _) => unsupported(Side::Before, construct, span),
            (_, Some(span)) => unsupported(Side::After, construct, span),
            _ => Ok(1),
        };
    };
    if !(1..=MAX_LANES).contains(&lanes) {
        return unsupported(Side::Before, &format!("a warp of {lanes} lanes"), before.function.span);
    }
    if let Some(op) = before.warps.iter().find(|op| warp_size(op) != lanes) {
        return unsupported(Side::Before, "a function with warps of two sizes", op.span);
    }
    let annotated = after.function.warp_size.map(|size| (size, after.function.span));
    match after.warps.iter().map(|op| (warp_size(op), op.span)).chain(annotated).find(|&(size, _)| size != lanes) {
        Some((size, span)) => {
            Err(LaunchError::IllFormed(IllFormed { cause: format!("the warp has {lanes} lanes, not {size}"), span }))
        }
        None => Ok(lanes),
    }
}

fn lane_argument(program: &Program) -> Option<usize> {
    let mut from_warp = None;
    program.body.walk(&mut |op| {
        if matches!(op.kind, OpKind::Warp { .. }) && from_warp.is_none() {
            from_warp = program.body.arguments.iter().position(|&argument| argument == op.operands[0]);
        }
    });
    from_warp.or_else(|| program.function.parameters.iter().position(|parameter| parameter.lane_id))
}

/// The values that a warp region captures, or takes with an unchanged type.
fn values_seen_whole(program: &Program) -> FxHashSet<Value> {
    let types = &program.function.values;
    let mut seen = FxHashSet::default();
    program.body.walk(&mut |op| {
        if matches!(op.kind, OpKind::Warp { .. }) {
            let region = &op.regions[0];
            let arguments = op.operands[1..].iter().zip(&region.arguments);
            seen.extend(arguments.filter(|&(&outer, &inner)| types[outer] == types[inner]).map(|(&outer, _)| outer));
            region.walk(&mut |inner| seen.extend(&inner.operands));
        }
    });
    seen
}
