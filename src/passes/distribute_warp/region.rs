//! Emits the code for one warp op, as its [`Plan`] says.

use rustc_hash::FxHashMap;

use super::{
    Context,
    buffers::Pool,
    code::Code,
    footprint::{Accessor, Footprint},
    layout::{self, Form},
    pieces::Piecewise,
    plan::{self, Plan, Run},
    reduction::Reduction,
    scratch::Scratch,
    warp::Warp,
};
use crate::{
    ir::builder::{Formula, ValueList},
    ir::{Access, Block, Distribution, MemRefOp, Op, OpKind, Transfer, Type, Value},
    limits::TimedOut,
    passes::PassError,
};

/// A value that some lanes have sent and the others have yet to take.
enum Delivery {
    /// Lane 0 has it, in this value of the output.
    Shuffle(Value),
    /// It is in this buffer of shared memory.
    Memory(Value),
}

struct Emitter<'a, 'm> {
    context: &'a Context<'a>,
    plan: &'a Plan,
    warp: Warp<'a>,
    scratch: &'a mut Scratch<'m>,
    /// What stands for each value of the input, in each of its forms.
    emitted: FxHashMap<(Value, Form), Value>,
    /// They wait until all lanes next have work, so that lane 0 can send several under one guard and one barrier.
    deliveries: Vec<(Value, Delivery)>,
}

/// Appends to `code` what the warp op `op` does, and returns what stands for its results. `replacements` has those
/// of earlier warp ops.
pub fn distribute(
    context: &Context,
    op: &Op,
    replacements: &FxHashMap<Value, Value>,
    code: &mut Code,
    scratch: &mut Scratch,
) -> Result<ValueList, PassError> {
    let region = &op.regions[0];
    let between = |(&whole, &piece): (&Value, &Value)| {
        let [whole, piece] = [whole, piece].map(|value| context.types[value].shape());
        Distribution::between(whole, piece, context.lanes).expect("the verifier checks the types of a warp op")
    };
    let results: Vec<_> = region.yielded().iter().zip(&op.results).map(between).collect();
    let plan = plan::plan(context, op, &results)?;

    let outer = |value: Value| replacements.get(&value).copied().unwrap_or(value);
    let lane = outer(op.operands[0]);
    code.builder.begin_prelude(&[lane]);
    let warp = Warp { code, lane, lanes: context.lanes.into() };
    let (emitted, deliveries) = Default::default();
    let mut emitter = Emitter { context, plan: &plan, warp, scratch, emitted, deliveries };
    plan.captures.iter().for_each(|&value| emitter.capture(value, outer(value)));
    for (argument, given) in region.arguments.iter().zip(&op.operands[1..]) {
        match between((argument, given)) {
            layout if layout.is_whole() => emitter.capture(*argument, outer(*given)),
            layout => emitter.send(*argument, Form::Lanes(layout), outer(*given)),
        }
    }
    emitter.deliver();
    emitter.block(region)?;
    let yielded = region.yielded().iter().zip(results);
    let results = yielded.map(|(&value, layout)| emitter.get(value, &Form::Lanes(layout))).collect();
    code.builder.end_prelude();
    Ok(results)
}

impl<'a> Emitter<'a, '_> {
    fn get(&mut self, value: Value, form: &Form) -> Value {
        match self.plan.splat(self.context, value) {
            Some(pattern) => self.warp.builder().constant(form.held(&self.context.types[value]), pattern),
            None => self.emitted[&(value, form.clone())],
        }
    }

    fn operands(&mut self, op: &Op, run: &Run) -> ValueList {
        op.operands.iter().zip(&run.operands).map(|(&operand, form)| self.get(operand, form)).collect()
    }

    /// A new value that stands for `value` in `form`.
    fn define(&mut self, value: Value, form: Form) -> Value {
        let defined = self.warp.builder().values.add(form.held(&self.context.types[value]));
        self.emitted.insert((value, form), defined);
        defined
    }

    /// Takes in a value from outside, which is lane 0's `outer`.
    fn capture(&mut self, value: Value, outer: Value) {
        self.emitted.insert((value, Form::Leader), outer);
        if !self.plan.conversions(value).is_empty() {
            // A memref that varies is only accessed by lane 0.
            let varies = self.context.varying.contains(&value) && self.context.types[value].memref().is_none();
            let whole = if varies { self.warp.receive(outer, Formula::Constant(0)) } else { outer };
            self.cut(value, whole);
        }
    }

    /// Makes the conversions of `value` from `whole`, which all lanes have.
    fn cut(&mut self, value: Value, whole: Value) {
        for layout in self.plan.conversions(value) {
            let piece = if layout.is_whole() { whole } else { self.warp.take_piece(whole, layout) };
            self.emitted.insert((value, Form::Lanes(layout.clone())), piece);
        }
    }

    /// Starts on the conversions of `value`, which only exists as `held` in `form`.
    fn send(&mut self, value: Value, form: Form, held: Value) {
        let ty = &self.context.types[value];
        self.emitted.insert((value, form.clone()), held);
        if self.plan.conversions(value).iter().all(|layout| form.layout() == Some(layout)) {
            return;
        }
        if ty.shape().is_empty() {
            return self.deliveries.push((value, Delivery::Shuffle(held)));
        }
        let builder = self.warp.builder();
        let (name, buffer_type) = self.scratch.declare(ty, builder.span);
        let buffer = builder.pure(OpKind::MemRef(MemRefOp::GetGlobal(name)), &[], buffer_type);
        let (transfer, mut operands) = self.start_of(buffer, ty);
        operands.insert(0, held);
        let write = self.warp.builder().create(OpKind::TransferWrite(transfer), &operands, []);
        let layout = form.layout().cloned().unwrap_or_else(|| layout::replicated(ty));
        self.warp.access_piece(write, &layout, Some(Footprint::anywhere(Pool::Own(buffer), true, Accessor::Unknown)));
        self.deliveries.push((value, Delivery::Memory(buffer)));
    }

    /// The transfer of a `tile` that fills `buffer`, with the buffer and the indices.
    fn start_of(&mut self, buffer: Value, tile: &Type) -> (Transfer, ValueList) {
        let (rank, zero) = (tile.shape().len(), self.warp.builder().constant(Type::INDEX, 0));
        (Transfer::trailing(rank, rank, true), std::iter::once(buffer).chain(vec![zero; rank]).collect())
    }

    /// Completes the conversions that [`Self::send`] started.
    fn deliver(&mut self) {
        for (value, delivery) in std::mem::take(&mut self.deliveries) {
            match delivery {
                Delivery::Shuffle(held) => {
                    let whole = self.warp.receive(held, Formula::Constant(0));
                    self.cut(value, whole);
                }
                Delivery::Memory(buffer) => {
                    self.plan.conversions(value).iter().for_each(|layout| self.load(value, layout, buffer));
                }
            }
        }
    }

    fn load(&mut self, value: Value, layout: &Distribution, buffer: Value) {
        let (ty, form) = (&self.context.types[value], Form::Lanes(layout.clone()));
        if self.emitted.contains_key(&(value, form.clone())) {
            return;
        }
        let (transfer, mut operands) = self.start_of(buffer, ty);
        operands.push(self.warp.builder().constant(Type::Scalar(ty.element()), 0));
        let mut read = self.warp.builder().create(OpKind::TransferRead(transfer), &operands, []);
        read.results.push(self.define(value, form));
        self.warp.access_piece(read, layout, Some(Footprint::anywhere(Pool::Own(buffer), false, Accessor::Unknown)));
    }

    fn block(&mut self, block: &Block) -> Result<(), TimedOut> {
        let plan = self.plan;
        for op in block.statements() {
            self.context.deadline.check()?;
            self.warp.builder().span = op.span;
            plan.runs(op).iter().filter(|run| run.form == Form::Leader).for_each(|run| self.on_leader(op, run));
            for (run, layout) in plan.runs(op).iter().filter_map(|run| Some((run, run.form.layout()?))) {
                self.deliver();
                if op.regions.is_empty() { self.on_lanes(op, run, layout) } else { self.control(op, run)? }
            }
        }
        self.deliver();
        Ok(())
    }

    /// `op` with other operands, and with new results in `form`.
    fn retyped(&mut self, op: &Op, operands: &[Value], form: &Form) -> Op {
        let results = op.results.iter().map(|&result| self.define(result, form.clone())).collect();
        Op { results, ..self.warp.builder().create(op.kind.clone(), operands, []) }
    }

    fn on_leader(&mut self, op: &Op, run: &Run) {
        let operands = self.operands(op, run);
        let copy = self.retyped(op, &operands, &Form::Leader);
        let results = copy.results.clone();
        self.warp.on_first_lanes(1, copy, Footprint::of_op(self.context, op, &Accessor::Leader));
        // If the lanes run the op too, its conversions are cut from their result instead.
        if self.plan.runs(op).len() == 1 {
            op.results.iter().zip(results).for_each(|(&result, held)| self.send(result, Form::Leader, held));
        }
    }

    fn on_lanes(&mut self, op: &Op, run: &Run, layout: &Distribution) {
        let operands = self.operands(op, run);
        if let Some(piece) = self.special_piece(op, run, layout, &operands) {
            self.emitted.insert((op.results[0], run.form.clone()), piece);
        } else {
            let copy = self.retyped(op, &operands, &run.form);
            match Access::of(op, self.context.types) {
                Some(access) => {
                    self.warp.access_piece(copy, layout, Footprint::of_pieces(self.context, op, &access, layout));
                }
                None => self.warp.builder().ops.push(copy),
            }
        }
        if let (true, &[result]) = (layout.is_whole(), &op.results[..]) {
            self.cut(result, self.emitted[&(result, run.form.clone())]);
        }
    }

    /// This lane's piece of the result, unless the same op on the pieces of its operands gives that.
    fn special_piece(&mut self, op: &Op, run: &Run, layout: &Distribution, operands: &[Value]) -> Option<Value> {
        let OpKind::Vector(kind) = &op.kind else { return None };
        let (ty, source) = (run.form.held(&self.context.types[op.results[0]]), run.operands.first());
        let source = source.and_then(Form::layout);
        match Reduction::of(op, self.context.types).zip(source) {
            Some((reduction, source)) => {
                reduction.crosses_lanes(source).then(|| reduction.emit(&mut self.warp, operands, source, &ty))
            }
            None => Piecewise { operands, source, layout, ty }.emit(&mut self.warp, kind),
        }
    }

    /// All lanes run a loop or branch together, with one value for each layout in which a result is carried.
    fn control(&mut self, op: &Op, run: &Run) -> Result<(), TimedOut> {
        let layouts = |(position, &result)| self.plan.carried(result).iter().map(move |layout| (position, layout));
        let slots = op.results.iter().enumerate().flat_map(layouts);
        let slots: Vec<_> = slots.map(|(position, layout)| (position, Form::Lanes(layout.clone()))).collect();
        let get_all = |this: &mut Self, values: &[Value]| -> ValueList {
            slots.iter().filter_map(|(at, form)| Some(this.get(*values.get(*at)?, form))).collect()
        };
        let define_all = |this: &mut Self, values: &[Value]| -> ValueList {
            slots.iter().filter_map(|(at, form)| Some(this.define(*values.get(*at)?, form.clone()))).collect()
        };
        let mut operands = self.operands(op, run);
        operands.extend(get_all(self, &op.operands[operands.len()..]));
        let mut copy = self.warp.builder().create(op.kind.clone(), &operands, []);
        let mut regions = Vec::new();
        for region in &op.regions {
            let (counter, carried) = region.arguments.split_at_checked(1).unwrap_or_default();
            let mut arguments: Vec<_> = counter.iter().map(|&value| self.define(value, run.form.clone())).collect();
            arguments.extend(define_all(self, carried));
            let outer = self.warp.code.open();
            self.block(region)?;
            let yielded = get_all(self, region.yielded());
            regions.push(self.warp.code.close(outer, region, &self.context.indices, arguments, &yielded));
        }
        copy.results = define_all(self, &op.results);
        self.warp.code.control(copy, regions);
        Ok(())
    }
}
