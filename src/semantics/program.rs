//! A function together with everything it calls, surveyed once for what the interpreter and the prover must know
//! before they start.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{address_uses::address_uses, event::Signature};
use crate::{
    ir::{
        Block, Body, Cast, Combiner, Constant, FastMath, FloatOp, Function, Global, MemRefOp, Module, Op, OpKind,
        ScalarOp, Span, Type, Unsupported, Value, VectorOp,
    },
    limits::MAX_NESTING,
};

/// The symbols of one module, for lookup in constant time.
pub struct Symbols<'a> {
    functions: FxHashMap<&'a str, &'a Function>,
    globals: FxHashMap<&'a str, &'a Global>,
    /// How many functions name each symbol.
    users: FxHashMap<&'a str, usize>,
    /// Whether some function could not be read, so that `users` may be short.
    incomplete: bool,
}

impl<'a> Symbols<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut users = FxHashMap::default();
        for function in &module.functions {
            let Body::Defined(body) = &function.body else { continue };
            let mut named = BTreeSet::new();
            body.walk(&mut |op| {
                if let OpKind::Call(name) | OpKind::MemRef(MemRefOp::GetGlobal(name)) = &op.kind {
                    named.insert(&**name);
                }
            });
            named.into_iter().for_each(|name| *users.entry(name).or_default() += 1);
        }
        Self {
            functions: module.functions.iter().map(|function| (function.name.as_str(), function)).collect(),
            globals: module.globals.iter().map(|global| (global.name.as_str(), global)).collect(),
            users,
            incomplete: module.functions.iter().any(|function| matches!(function.body, Body::Unsupported(_))),
        }
    }

    pub fn function(&self, name: &str) -> Option<&'a Function> {
        self.functions.get(name).copied()
    }

    pub fn global(&self, name: &str) -> Option<&'a Global> {
        self.globals.get(name).copied()
    }

    /// Whether at most `count` functions name the symbol.
    pub fn has_at_most_users(&self, name: &str, count: usize) -> bool {
        !self.incomplete && self.users.get(name).copied().unwrap_or(0) <= count
    }

    /// Whether a function that could be read names the symbol.
    pub fn is_used(&self, name: &str) -> bool {
        self.users.contains_key(name)
    }
}

/// A defined function that uses only supported constructs, as do its callees.
pub struct Program<'a> {
    pub symbols: &'a Symbols<'a>,
    pub function: &'a Function,
    pub body: &'a Block,
    /// The globals that it names.
    pub globals: BTreeSet<&'a str>,
    /// Its warp ops.
    pub warps: Vec<&'a Op>,
    /// Its ops of no known dialect, in the order of the text.
    pub opaque_ops: Vec<(Signature<'a>, Span)>,
    /// The tag and the first use of each function that is not modelled.
    pub unknown_functions: BTreeMap<u64, Span>,
    /// The first other op whose meaning depends on the number of lanes.
    pub lane_op: Option<Span>,
    /// All the fastmath flags that appear.
    pub float_flags: FastMath,
    /// The flags that all its float sums and products over vectors have, if it has any.
    reduction_flags: Option<FastMath>,
    /// Whether it adds or multiplies floats, so that `reassoc` can matter.
    pub has_float_sums: bool,
    /// Whether it may look at the sign or payload of a NaN.
    pub sees_float_bits: bool,
    pub has_loops: bool,
    /// The scalar integer constants and vector extents that appear: good values to try as inputs.
    pub landmarks: BTreeSet<i64>,
    /// The longest axis of any vector.
    pub widest_axis: i64,
    external_call: Option<Span>,
    address_uses: FxHashMap<&'a str, Vec<bool>>,
}

impl<'a> Program<'a> {
    pub fn new(symbols: &'a Symbols<'a>, function: &'a Function) -> Result<Self, Unsupported> {
        let Some(body) = defined_body(function)? else {
            return Err(Unsupported::new(format!("running @{}, which has no body,", function.name), function.span));
        };
        if function.results.iter().any(|ty| ty.memref().is_some()) {
            return Err(Unsupported::new("returning a memref", function.span));
        }
        let mut program = Self {
            symbols,
            function,
            body,
            globals: BTreeSet::new(),
            warps: Vec::new(),
            opaque_ops: Vec::new(),
            unknown_functions: BTreeMap::new(),
            lane_op: None,
            float_flags: FastMath::empty(),
            reduction_flags: None,
            has_float_sums: false,
            sees_float_bits: false,
            has_loops: false,
            landmarks: BTreeSet::new(),
            widest_axis: 1,
            external_call: None,
            address_uses: FxHashMap::default(),
        };
        program.survey(function, body, &mut Vec::new())?;
        let exposed = |name: &&str| symbols.global(name).is_some_and(|global| global.public && !global.constant);
        match program.external_call {
            Some(span) if program.globals.iter().any(exposed) => {
                Err(Unsupported::new("an external call in a function that uses a public mutable global", span))
            }
            _ => Ok(program),
        }
    }

    /// Whether `value` of `function` is an `index` that serves as a size, bound or address.
    pub fn is_address(&self, function: &Function, value: Value) -> bool {
        function.values[value] == Type::INDEX && self.address_uses[function.name.as_str()][value.index()]
    }

    /// Whether its float reductions may all be regrouped by their own flags.
    pub fn has_loose_reductions(&self) -> bool {
        self.reduction_flags.is_some_and(|flags| flags.contains(FastMath::REASSOC))
    }

    /// The function that a call runs, unless it is external.
    pub fn callee(&self, name: &str) -> Option<(&'a Function, &'a Block)> {
        let function = self.symbols.function(name)?;
        if let Body::Defined(body) = &function.body { Some((function, body)) } else { None }
    }

    fn survey(&mut self, function: &'a Function, body: &'a Block, stack: &mut Vec<&'a str>) -> Result<(), Unsupported> {
        self.address_uses.insert(&function.name, address_uses(function, body));
        stack.push(&function.name);
        let mut outcome = Ok(());
        body.walk(&mut |op| {
            if outcome.is_ok() {
                outcome = stacker::maybe_grow(64 << 10, 1 << 20, || self.survey_op(function, op, stack));
            }
        });
        stack.pop();
        outcome
    }

    fn survey_op(&mut self, function: &'a Function, op: &'a Op, stack: &mut Vec<&'a str>) -> Result<(), Unsupported> {
        let unsupported = |construct: &str| Err(Unsupported::new(construct, op.span));
        let types = &function.values;
        let gives_memref = op.results.iter().any(|&result| types[result].memref().is_some());
        for &extent in op.results.iter().flat_map(|&result| types[result].shape()) {
            self.widest_axis = self.widest_axis.max(extent);
            self.landmarks.insert(extent);
        }
        self.sees_float_bits |= matches!(
            op.kind,
            OpKind::Scalar(ScalarOp::Cast(Cast::Bitcast, ..) | ScalarOp::Float(FloatOp::CopySign, _))
                | OpKind::MemRef(MemRefOp::View)
        );
        self.has_float_sums |= match op.kind {
            OpKind::Scalar(ScalarOp::Float(op, _)) => matches!(op, FloatOp::Add | FloatOp::Mul),
            OpKind::Vector(VectorOp::Reduction(..) | VectorOp::MultiReduction(..) | VectorOp::Matmul) => {
                types[op.results[0]].element().float().is_some()
            }
            _ => false,
        };
        match &op.kind {
            OpKind::Constant(Constant::Splat(value)) if types[op.results[0]].element().float().is_none() => {
                self.landmarks.insert(*value);
            }
            OpKind::Scalar(
                ScalarOp::Float(_, flags) | ScalarOp::CompareFloat(_, flags) | ScalarOp::Cast(_, _, flags),
            ) => self.float_flags |= *flags,
            OpKind::Vector(VectorOp::Reduction(combiner, flags)) => {
                self.float_flags |= *flags;
                if matches!(combiner, Combiner::Add | Combiner::Mul) && types[op.results[0]].element().float().is_some()
                {
                    *self.reduction_flags.get_or_insert(*flags) &= *flags;
                }
            }
            OpKind::MemRef(MemRefOp::GetGlobal(name)) => drop(self.globals.insert(name)),
            OpKind::MemRef(MemRefOp::Cast) if narrows_layout(&types[op.operands[0]], &types[op.results[0]]) => {
                return unsupported("a `memref.cast` that makes a dynamic stride or offset static");
            }
            OpKind::Scalar(_)
            | OpKind::Poison
            | OpKind::For { .. }
            | OpKind::While
            | OpKind::If
            | OpKind::Opaque { .. }
                if gives_memref =>
            {
                return unsupported("a memref that is chosen at run time");
            }
            OpKind::For { .. } | OpKind::While => self.has_loops = true,
            OpKind::Opaque { .. } => self.opaque_ops.push((Signature::of(op, function), op.span)),
            OpKind::Scalar(ScalarOp::Unknown(tag)) => drop(self.unknown_functions.entry(*tag).or_insert(op.span)),
            OpKind::Warp { .. } => self.warps.push(op),
            OpKind::LaneId { .. } | OpKind::Shuffle(_) | OpKind::Barrier => drop(self.lane_op.get_or_insert(op.span)),
            OpKind::Call(name) => {
                let callee = self.symbols.function(name).expect("the verifier resolves callees");
                match defined_body(callee)? {
                    _ if gives_memref => return unsupported("a call that returns a memref"),
                    None => drop(self.external_call.get_or_insert(op.span)),
                    Some(_) if stack.contains(&&**name) => return unsupported("a recursive call"),
                    Some(_) if stack.len() >= MAX_NESTING => return unsupported("a chain of calls this deep"),
                    Some(_) if self.address_uses.contains_key(&**name) => {}
                    Some(body) => self.survey(callee, body, stack)?,
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn defined_body(function: &Function) -> Result<Option<&Block>, Unsupported> {
    match &function.body {
        Body::Defined(body) => Ok(Some(body)),
        Body::External => Ok(None),
        Body::Unsupported(unsupported) => Err(unsupported.clone()),
    }
}

/// Whether a cast promises something about strides, which the memory model does not track.
fn narrows_layout(from: &Type, to: &Type) -> bool {
    let (Some(from), Some(to)) = (from.memref(), to.memref()) else { return false };
    if from.layout.is_none() && to.layout.is_none() {
        return false;
    }
    let promises_density = to.layout.is_none() && to.strided().strides.contains(&None);
    let (from, to) = (from.strided(), to.strided());
    let pairs = from.strides.iter().zip(&to.strides).chain([(&from.offset, &to.offset)]);
    promises_density || pairs.into_iter().any(|(from, to)| from.is_none() && to.is_some())
}
