//! Decides in which forms each value of a region is computed, by following demands back from its results and effects.
//!
//! Each pair of a value and a form is visited once, from a work list, so loops need no separate fixpoint.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{
    Context,
    buffers::Storage,
    hints::{self, Hints},
    layout::{self, Form},
    reduction::Reduction,
    rules,
};
use crate::{
    ir::{Access, Block, Distribution, MemRefOp, Op, OpKind, Unsupported, Value},
    limits::TimedOut,
    passes::PassError,
};

/// The most forms in which an op is repeated. Further layouts are cut from its replicated result, which keeps the
/// output linear in the input.
const MAX_REPETITIONS: usize = 4;

/// One run of an op in the output. That of a loop or branch has only the operands that steer it.
pub struct Run {
    /// The form of its results, or of the tile that it writes.
    pub form: Form,
    /// The form of each operand.
    pub operands: SmallVec<[Form; 4]>,
}

/// What to emit for one region.
#[derive(Default)]
pub struct Plan {
    runs: FxHashMap<*const Op, Vec<Run>>,
    conversions: FxHashMap<Value, Vec<Distribution>>,
    carried: FxHashMap<Value, Vec<Distribution>>,
    /// The values that stand for the lane id.
    lane_ids: FxHashSet<Value>,
    /// The values from outside that are used, in a fixed order.
    pub captures: Vec<Value>,
}

impl Plan {
    /// The runs of `op`; none if it is dead.
    pub fn runs(&self, op: &Op) -> &[Run] {
        self.runs.get(&std::ptr::from_ref(op)).map_or(&[], Vec::as_slice)
    }

    /// The layouts that must be made from `value` once it is defined.
    pub fn conversions(&self, value: Value) -> &[Distribution] {
        self.conversions.get(&value).map_or(&[], Vec::as_slice)
    }

    /// The layouts in which a loop or branch gives `result`.
    pub fn carried(&self, result: Value) -> &[Distribution] {
        self.carried.get(&result).map_or(&[], Vec::as_slice)
    }

    /// The bit pattern of every element of `value` in the region, if it is known. Such a value needs no plan.
    pub fn splat(&self, context: &Context, value: Value) -> Option<i64> {
        context.indices.splat(value).or(self.lane_ids.contains(&value).then_some(0))
    }
}

/// Where a value comes from.
#[derive(Clone, Copy)]
enum Origin<'a> {
    /// A capture, or an argument that every lane gives whole.
    Outside,
    /// An argument that the lanes give in pieces.
    Pieces,
    /// A result of an op that runs on lane 0 alone.
    Leader,
    /// A result of any other op without regions.
    Computed(&'a Op),
    /// The result at this position of a loop or branch, or the block argument that goes with it.
    Carried(&'a Op, usize),
    Counter,
}

struct Planner<'a> {
    context: &'a Context<'a>,
    hints: Hints,
    origins: FxHashMap<Value, Origin<'a>>,
    /// The computed values that lane 0 works out for itself if only it needs them, since that spares the other lanes
    /// a read or a transfer.
    leader_made: FxHashSet<Value>,
    /// The ops that must run even if nothing uses their results. Those with regions follow the ops in them.
    effects: Vec<&'a Op>,
    demanded: FxHashMap<Value, Vec<Form>>,
    pending: Vec<(Value, Form)>,
    plan: Plan,
}

/// Plans the region of `warp`, whose results have the layouts `results`.
pub fn plan<'a>(context: &'a Context<'a>, warp: &'a Op, results: &[Distribution]) -> Result<Plan, PassError> {
    let region = &warp.regions[0];
    let (origins, leader_made, effects, demanded, pending, plan) = Default::default();
    let hints = hints::find(context, warp);
    let mut planner = Planner { context, hints, origins, leader_made, effects, demanded, pending, plan };
    planner.plan.lane_ids.insert(warp.operands[0]);
    for (&given, &argument) in warp.operands[1..].iter().zip(&region.arguments) {
        let is_whole = context.types[given] == context.types[argument];
        planner.origins.insert(argument, if is_whole { Origin::Outside } else { Origin::Pieces });
    }
    planner.survey(region)?;
    for (&value, layout) in region.yielded().iter().zip(results) {
        if context.types[value].memref().is_some() && context.varying.contains(&value) {
            return Err(Unsupported::new("yielding a memref that only lane 0 has", warp.span).into());
        }
        planner.demand(value, Form::Lanes(layout.clone()));
    }
    planner.settle()?;
    // Those who may choose come last, to make do with what is computed anyway: writes, and then lane 0.
    let mut on_leader = Vec::new();
    for op in std::mem::take(&mut planner.effects).into_iter().rev() {
        match planner.form_of_effect(op) {
            Form::Leader => on_leader.push(op),
            form => planner.run(op, form),
        }
        planner.settle()?;
    }
    for op in on_leader {
        planner.run(op, Form::Leader);
        planner.settle()?;
    }
    Ok(planner.plan)
}

/// Whether `op` must run once, on lane 0.
fn needs_leader(context: &Context, op: &Op) -> bool {
    if let Some(access) = Access::of(op, context.types) {
        let memref = op.operands[access.buffer];
        let may_overwrite_itself = || context.buffers.get(memref).is_some_and(|buffer| buffer.may_overlap_itself);
        return context.varying.contains(&memref) || (access.stored.is_some() && may_overwrite_itself());
    }
    match op.kind {
        OpKind::MemRef(MemRefOp::Dim) => context.varying.contains(&op.operands[0]),
        // A branch cannot yield a memref, so every lane repeats an allocation of the region, and frees its own.
        OpKind::MemRef(MemRefOp::Dealloc) => context
            .buffers
            .get(op.operands[0])
            .is_none_or(|buffer| buffer.storage != Storage::Private { in_region: true }),
        OpKind::MemRef(MemRefOp::Copy) => true,
        OpKind::Call(_) | OpKind::Opaque { .. } | OpKind::Shuffle(_) | OpKind::Barrier => true,
        _ => false,
    }
}

impl<'a> Planner<'a> {
    fn survey(&mut self, block: &'a Block) -> Result<(), PassError> {
        for op in block.statements() {
            self.context.deadline.check()?;
            match op.kind {
                OpKind::Warp { .. } => return Err(Unsupported::new("a warp op inside another", op.span).into()),
                OpKind::LaneId { .. } => self.plan.lane_ids.extend(&op.results),
                OpKind::For { .. } | OpKind::If => self.survey_control(op)?,
                _ if needs_leader(self.context, op) => {
                    self.origins.extend(op.results.iter().map(|&result| (result, Origin::Leader)));
                    self.leader_made.extend(&op.results);
                    self.effects.push(op);
                }
                _ => self.survey_computation(op),
            }
        }
        Ok(())
    }

    fn survey_control(&mut self, op: &'a Op) -> Result<(), PassError> {
        let (counter, carried) = op.regions[0].arguments.split_at_checked(1).unwrap_or_default();
        self.origins.extend(counter.iter().map(|&counter| (counter, Origin::Counter)));
        for values in [carried, &op.results] {
            self.origins.extend(values.iter().enumerate().map(|(at, &value)| (value, Origin::Carried(op, at))));
        }
        let effects_before = self.effects.len();
        op.regions.iter().try_for_each(|region| self.survey(region))?;
        if self.effects.len() > effects_before {
            self.effects.push(op);
        }
        Ok(())
    }

    fn survey_computation(&mut self, op: &'a Op) {
        let types = self.context.types;
        self.origins.extend(op.results.iter().map(|&result| (result, Origin::Computed(op))));
        let is_access = Access::of(op, types).is_some();
        let is_for_all_lanes = matches!(op.kind, OpKind::MemRef(_)) || Reduction::of(op, types).is_some();
        if is_access || (!is_for_all_lanes && op.operands.iter().any(|value| self.leader_made.contains(value))) {
            self.leader_made.extend(&op.results);
        }
        if op.results.is_empty() || matches!(op.kind, OpKind::MemRef(MemRefOp::Alloc { .. })) {
            self.effects.push(op);
        }
    }

    fn replicated(&self, value: Value) -> Form {
        Form::Lanes(layout::replicated(&self.context.types[value]))
    }

    fn forms(&self, value: Value) -> &[Form] {
        self.demanded.get(&value).map_or(&[], Vec::as_slice)
    }

    /// The layouts in which `value` is cheap, cheapest first.
    fn preferred(&self, value: Value) -> Vec<Distribution> {
        let hint = |is_binding| self.hints.get(&value).filter(|hint| hint.is_binding == is_binding).map(|h| &h.layout);
        let demanded = self.forms(value).iter().filter_map(Form::layout);
        hint(true).into_iter().chain(demanded).chain(hint(false)).cloned().collect()
    }

    /// A write is shared among as many lanes as its shape allows, which are then the first ones.
    fn form_of_effect(&self, op: &Op) -> Form {
        if needs_leader(self.context, op) {
            return Form::Leader;
        }
        let Some(access) = Access::of(op, self.context.types) else { return Form::Lanes(Distribution::whole(0)) };
        let usual = layout::spread(self.context.types[access.tile].shape(), self.context.lanes.into(), 1);
        let count = layout::piece_count(&usual);
        let is_as_wide = |other: &Distribution| layout::piece_count(other) == count && layout::period(other) == count;
        let chosen = self.preferred(access.tile).into_iter().find(is_as_wide).unwrap_or(usual);
        if chosen.is_whole() { Form::Leader } else { Form::Lanes(chosen) }
    }

    /// The form in which lane 0 takes an operand.
    fn form_for_leader(&self, value: Value) -> Form {
        let replicated = self.replicated(value);
        match self.origins.get(&value) {
            None | Some(Origin::Outside | Origin::Leader) => Form::Leader,
            _ if self.leader_made.contains(&value) && !self.forms(value).contains(&replicated) => Form::Leader,
            _ => replicated,
        }
    }

    fn demand(&mut self, value: Value, form: Form) {
        if self.plan.splat(self.context, value).is_some() || self.forms(value).contains(&form) {
            return;
        }
        if self.forms(value).is_empty() && !self.origins.contains_key(&value) {
            self.plan.captures.push(value);
        }
        self.demanded.entry(value).or_default().push(form.clone());
        self.pending.push((value, form));
    }

    fn settle(&mut self) -> Result<(), TimedOut> {
        while let Some((value, form)) = self.pending.pop() {
            self.context.deadline.check()?;
            match (self.origins.get(&value).copied().unwrap_or(Origin::Outside), form) {
                (Origin::Computed(op), form) => self.run(op, form),
                (Origin::Counter, _) | (_, Form::Leader) => {}
                (Origin::Carried(op, position), Form::Lanes(layout)) => self.carry(op, position, layout),
                (Origin::Outside | Origin::Pieces | Origin::Leader, Form::Lanes(layout)) => {
                    self.plan.conversions.entry(value).or_default().push(layout);
                }
            }
        }
        Ok(())
    }

    fn carry(&mut self, op: &Op, position: usize, layout: Distribution) {
        let layouts = self.plan.carried.entry(op.results[position]).or_default();
        if layouts.contains(&layout) {
            return;
        }
        layouts.push(layout.clone());
        self.run(op, Form::Lanes(Distribution::whole(0)));
        let yielded = op.regions.iter().map(|region| &region.yielded()[position]);
        for &source in yielded.chain(op.operands.get(3 + position)) {
            self.demand(source, Form::Lanes(layout.clone()));
        }
    }

    /// Arranges for the results of `op` to exist in `form`.
    fn run(&mut self, op: &Op, form: Form) {
        if self.plan.runs(op).iter().any(|run| run.form == form) {
            return;
        }
        let Some(operands) = self.operand_forms(op, &form) else {
            self.plan.conversions.entry(op.results[0]).or_default().extend(form.layout().cloned());
            return self.demand(op.results[0], self.replicated(op.results[0]));
        };
        op.operands.iter().zip(&operands).for_each(|(&operand, form)| self.demand(operand, form.clone()));
        self.plan.runs.entry(op).or_default().push(Run { form, operands });
    }

    /// `None` if the result is to be cut from a replicated one.
    fn operand_forms(&self, op: &Op, form: &Form) -> Option<SmallVec<[Form; 4]>> {
        let Form::Lanes(layout) = form else {
            return Some(op.operands.iter().map(|&operand| self.form_for_leader(operand)).collect());
        };
        if !op.regions.is_empty() {
            return Some(op.operands.iter().take(3).map(|&operand| self.replicated(operand)).collect());
        }
        if !layout.is_whole() && self.plan.runs(op).len() >= MAX_REPETITIONS {
            return None;
        }
        let preferred = op.operands.first().map_or_else(Vec::new, |&source| self.preferred(source));
        Some(rules::operand_layouts(self.context, op, layout, &preferred)?.into_iter().map(Form::Lanes).collect())
    }
}
