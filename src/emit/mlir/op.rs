//! The custom form of each op.

use std::fmt::Display;

use itertools::Itertools;

use super::{indent, names::Names, print_alignment, tile};
use crate::ir::{
    Access, AffineExpr, AffineMap, AffineOp, Block, Constant, Extent, FastMath, MemRefOp, Op, OpKind, OpName, ScalarOp,
    Transfer, Type, Value, Values, VectorOp,
    spelling::{self, Dense, Name, Quoted, TypedElement},
};

/// Prints the code of one function.
pub struct BodyPrinter<'a> {
    pub out: &'a mut String,
    pub names: &'a Names<'a>,
    pub values: &'a Values,
    /// The indentation of the op whose text is being written.
    pub depth: usize,
}

impl<'a> BodyPrinter<'a> {
    pub fn function_body(&mut self, body: &'a Block) {
        self.region(&[], body, OpName::Return);
    }

    fn names(&self, list: &'a [Value]) -> impl Display + use<'a> {
        let names = self.names;
        list.iter().map(move |&value| names.of(value)).format(", ")
    }

    fn types(&self, list: &'a [Value]) -> impl Display + use<'a> {
        let values = self.values;
        list.iter().map(move |&value| &values[value]).format(", ")
    }

    /// Extents, with the dynamic ones taken from the front of `operands`.
    fn extents(&self, extents: &[Extent], operands: &mut impl Iterator<Item = &'a Value>) -> String {
        let spell = |extent: &Extent| match extent {
            Extent::Static(number) => number.to_string(),
            Extent::Dynamic => self.names.of(*operands.next().expect("an operand for each dynamic extent")).to_string(),
        };
        extents.iter().map(spell).join(", ")
    }

    /// Prints a region. `labelled` are the block arguments that the op's own syntax does not declare.
    fn region(&mut self, labelled: &[Value], block: &'a Block, terminator: OpName) {
        self.region_ending(labelled, block, terminator, matches!(terminator, OpName::Yield | OpName::WarpYield));
    }

    fn region_ending(&mut self, labelled: &[Value], block: &'a Block, terminator: OpName, may_omit_end: bool) {
        self.out.push_str(" {\n");
        if !labelled.is_empty() {
            indent(self.out, self.depth);
            let arguments = labelled.iter().map(|&it| format!("{}: {}", self.names.of(it), self.values[it]));
            put!(self.out, "^bb0({}):\n", arguments.format(", "));
        }
        self.depth += 1;
        block.statements().iter().for_each(|op| self.op(op));
        let mut yielded = block.yielded();
        if !may_omit_end || !yielded.is_empty() {
            indent(self.out, self.depth);
            put!(self.out, "{terminator}");
            if terminator == OpName::Condition {
                put!(self.out, "({})", self.names(&yielded[..1]));
                yielded = &yielded[1..];
            }
            if !yielded.is_empty() {
                put!(self.out, " {} : {}", self.names(yielded), self.types(yielded));
            }
            self.out.push('\n');
        }
        self.depth -= 1;
        indent(self.out, self.depth);
        self.out.push('}');
    }

    fn op(&mut self, op: &'a Op) {
        indent(self.out, self.depth);
        if !op.results.is_empty() {
            put!(self.out, "{} = ", self.names(&op.results));
        }
        match (&op.kind, tile::attributes(&op.kind)) {
            (OpKind::Opaque { attributes, .. }, _) => self.generic(op, attributes),
            (_, Some(attributes)) => self.generic(op, &attributes),
            (_, None) => self.custom(op),
        }
        self.out.push('\n');
    }

    fn generic(&mut self, op: &'a Op, attributes: &str) {
        let gap = if attributes.is_empty() { "" } else { " " };
        put!(self.out, "{}({}){gap}{attributes}", Quoted(op.name(self.values)), self.names(&op.operands));
        self.signature(op);
    }

    fn custom(&mut self, op: &'a Op) {
        self.out.push_str(op.name(self.values));
        match &op.kind {
            OpKind::For { unsigned } => self.for_loop(op, *unsigned),
            OpKind::While => self.while_loop(op),
            OpKind::If => self.branch(op),
            OpKind::Warp { size } => self.warp(op, *size),
            _ => self.leaf(op),
        }
    }

    /// `%argument = %initial, ...`.
    fn assignments(&self, arguments: &[Value], initial: &[Value]) -> String {
        let pairs = arguments.iter().zip(initial);
        pairs.map(|(&inner, &initial)| format!("{} = {}", self.names.of(inner), self.names.of(initial))).join(", ")
    }

    fn while_loop(&mut self, op: &'a Op) {
        let (before, after) = (&op.regions[0], &op.regions[1]);
        if !op.operands.is_empty() {
            put!(self.out, " ({})", self.assignments(&before.arguments, &op.operands));
        }
        self.signature(op);
        self.region(&[], before, OpName::Condition);
        self.out.push_str(" do");
        self.region_ending(&after.arguments, after, OpName::Yield, false);
    }

    fn result_arrow(&mut self, op: &'a Op) {
        if !op.results.is_empty() {
            put!(self.out, " -> ({})", self.types(&op.results));
        }
    }

    fn for_loop(&mut self, op: &'a Op, unsigned: bool) {
        let (body, names) = (&op.regions[0], self.names);
        let [lower, upper, step] = [0, 1, 2].map(|position| names.of(op.operands[position]));
        let counter = body.arguments[0];
        let sign = if unsigned { " unsigned" } else { "" };
        put!(self.out, "{sign} {} = {lower} to {upper} step {step}", names.of(counter));
        if !op.results.is_empty() {
            put!(self.out, " iter_args({})", self.assignments(&body.arguments[1..], &op.operands[3..]));
        }
        self.result_arrow(op);
        if self.values[counter] != Type::INDEX {
            put!(self.out, " : {}", self.values[counter]);
        }
        self.region(&[], body, OpName::Yield);
    }

    fn branch(&mut self, op: &'a Op) {
        put!(self.out, " {}", self.names(&op.operands));
        self.result_arrow(op);
        self.region(&[], &op.regions[0], OpName::Yield);
        if !op.results.is_empty() || !op.regions[1].statements().is_empty() {
            self.out.push_str(" else");
            self.region(&[], &op.regions[1], OpName::Yield);
        }
    }

    fn warp(&mut self, op: &'a Op, size: u32) {
        let (lane, arguments) = op.operands.split_at(1);
        put!(self.out, "({})[{size}]", self.names(lane));
        if !arguments.is_empty() {
            put!(self.out, " args({} : {})", self.names(arguments), self.types(arguments));
        }
        self.result_arrow(op);
        self.region(&op.regions[0].arguments, &op.regions[0], OpName::WarpYield);
    }

    /// Prints what follows the name of an op without regions.
    fn leaf(&mut self, op: &'a Op) {
        match &op.kind {
            OpKind::Constant(constant) => match (constant, &self.values[op.results[0]]) {
                (Constant::Splat(pattern), Type::Scalar(ty)) => put!(self.out, " {}", TypedElement(*pattern, *ty)),
                (_, ty) => put!(self.out, " {} : {ty}", Dense(constant, ty.shape(), ty.element())),
            },
            OpKind::Poison => self.annotate(&op.results),
            OpKind::Scalar(scalar) => self.scalar(op, *scalar),
            OpKind::Affine(affine) => self.affine(op, affine),
            OpKind::Vector(vector) => self.vector(op, vector),
            OpKind::MemRef(memref) => self.memref(op, memref),
            OpKind::Call(callee) => {
                put!(self.out, " @{}({})", Name(callee), self.names(&op.operands));
                self.signature(op);
            }
            OpKind::LaneId { upper_bound: Some(bound) } => put!(self.out, " upper_bound {bound}"),
            OpKind::Shuffle(mode) => {
                put!(self.out, " {mode} {}", self.names(&op.operands));
                self.annotate(&op.operands[..1]);
            }
            _ => Access::of(op, self.values).into_iter().for_each(|access| self.access(op, &access)),
        }
    }

    fn operands(&mut self, list: &'a [Value]) {
        put!(self.out, " {}", self.names(list));
    }

    /// ` : types`.
    fn annotate(&mut self, list: &'a [Value]) {
        put!(self.out, " : {}", self.types(list));
    }

    /// ` : first operand's type WORD result's type`.
    fn conversion(&mut self, op: &'a Op, word: &str) {
        put!(self.out, " : {} {word} {}", self.types(&op.operands[..1]), self.types(&op.results));
    }

    fn signature(&mut self, op: &'a Op) {
        let (open, close) = if op.results.len() == 1 { ("", "") } else { ("(", ")") };
        put!(self.out, " : ({}) -> {open}{}{close}", self.types(&op.operands), self.types(&op.results));
    }

    fn fast_math(&mut self, flags: FastMath) {
        if !flags.is_empty() {
            put!(self.out, " fastmath{}", spelling::fast_math(flags));
        }
    }

    fn scalar(&mut self, op: &'a Op, scalar: ScalarOp) {
        match scalar {
            ScalarOp::CompareInt(predicate) => put!(self.out, " {predicate},"),
            ScalarOp::CompareFloat(predicate, _) => put!(self.out, " {predicate},"),
            _ => {}
        }
        self.operands(&op.operands);
        let (int, float) = scalar.flags();
        if int.no_signed_wrap || int.no_unsigned_wrap {
            put!(self.out, " overflow{}", spelling::overflow(int));
        }
        if int.exact {
            self.out.push_str(" exact");
        }
        self.fast_math(float);
        match scalar {
            ScalarOp::Cast(..) => self.conversion(op, "to"),
            ScalarOp::Select if self.values[op.operands[0]] == Type::BOOL => self.annotate(&op.results),
            ScalarOp::Select => self.annotate(&op.operands[..2]),
            _ => self.annotate(&op.operands[..1]),
        }
    }

    fn affine(&mut self, op: &'a Op, affine: &AffineOp) {
        match affine {
            AffineOp::Apply(map) | AffineOp::Min(map) | AffineOp::Max(map) => {
                let (dimensions, symbols) = op.operands.split_at(map.dimensions);
                put!(self.out, " {map}({})", self.names(dimensions));
                if !symbols.is_empty() {
                    put!(self.out, "[{}]", self.names(symbols));
                }
            }
            AffineOp::Delinearize(basis) => {
                let basis = self.extents(basis, &mut op.operands[1..].iter());
                put!(self.out, " {} into ({basis})", self.names(&op.operands[..1]));
                self.annotate(&op.results);
            }
            AffineOp::Linearize { basis, disjoint } => {
                let (indices, dynamic) = op.operands.split_at(op.operands.len() - Extent::dynamic_count(basis));
                let basis = self.extents(basis, &mut dynamic.iter());
                put!(self.out, "{} [{}] by ({basis})", if *disjoint { " disjoint" } else { "" }, self.names(indices));
                self.annotate(&op.results);
            }
        }
    }

    fn vector(&mut self, op: &'a Op, vector: &VectorOp) {
        let operands = &op.operands[..];
        match vector {
            // These have only the generic form.
            VectorOp::Matmul | VectorOp::Digest => {}
            VectorOp::Broadcast | VectorOp::ShapeCast => {
                self.operands(operands);
                self.conversion(op, "to");
            }
            VectorOp::Extract(position) => {
                let (source, position) = (&operands[..1], self.extents(position, &mut operands[1..].iter()));
                put!(self.out, " {}[{position}]", self.names(source));
                put!(self.out, " : {} from {}", self.types(&op.results), self.types(source));
            }
            VectorOp::Insert(position) => {
                let position = self.extents(position, &mut operands[2..].iter());
                put!(self.out, " {}[{position}]", self.names(&operands[..2]));
                self.conversion(op, "into");
            }
            VectorOp::ExtractSlice(offsets) => {
                let (sizes, strides) = (&self.values[op.results[0]].shape()[..offsets.len()], vec![1; offsets.len()]);
                self.operands(operands);
                put!(self.out, " {{offsets = {offsets:?}, sizes = {sizes:?}, strides = {strides:?}}}");
                self.conversion(op, "to");
            }
            VectorOp::InsertSlice(offsets) => {
                let strides = vec![1; self.values[operands[0]].shape().len()];
                put!(self.out, " {} {{offsets = {offsets:?}, strides = {strides:?}}}", self.names(operands));
                self.conversion(op, "into");
            }
            VectorOp::Transpose(permutation) => {
                put!(self.out, " {}, {permutation:?}", self.names(operands));
                self.conversion(op, "to");
            }
            VectorOp::Shuffle(positions) => {
                put!(self.out, " {} {positions:?}", self.names(operands));
                self.annotate(operands);
            }
            VectorOp::FromElements | VectorOp::CreateMask => {
                self.operands(operands);
                self.annotate(&op.results);
            }
            VectorOp::ToElements => {
                self.operands(operands);
                self.annotate(operands);
            }
            VectorOp::Step => self.annotate(&op.results),
            VectorOp::ConstantMask(bounds) => put!(self.out, " {bounds:?} : {}", self.types(&op.results)),
            VectorOp::Reduction(combiner, flags) => {
                put!(self.out, " <{combiner}>, {}", self.names(operands));
                self.fast_math(*flags);
                self.conversion(op, "into");
            }
            VectorOp::MultiReduction(combiner, axes) => {
                put!(self.out, " <{combiner}>, {} {axes:?}", self.names(operands));
                self.conversion(op, "to");
            }
        }
    }

    fn memref(&mut self, op: &'a Op, memref: &MemRefOp) {
        let operands = &op.operands[..];
        match memref {
            MemRefOp::Alloc { alignment, .. } => {
                put!(self.out, "({})", self.names(operands));
                print_alignment(self.out, *alignment);
                self.annotate(&op.results);
            }
            MemRefOp::Dealloc | MemRefOp::Dim => {
                self.operands(operands);
                self.annotate(&operands[..1]);
            }
            MemRefOp::GetGlobal(name) => put!(self.out, " @{} : {}", Name(name), self.types(&op.results)),
            MemRefOp::Cast => {
                self.operands(operands);
                self.conversion(op, "to");
            }
            MemRefOp::Copy => {
                self.operands(operands);
                put!(self.out, " : {} to {}", self.values[operands[0]], self.values[operands[1]]);
            }
            MemRefOp::Subview { offsets, sizes, strides, .. } => {
                let mut dynamic = operands[1..].iter();
                let lists = [offsets, sizes, strides].map(|extents| self.extents(extents, &mut dynamic));
                put!(self.out, " {}[{}]", self.names(&operands[..1]), lists.join("] ["));
                self.conversion(op, "to");
            }
            MemRefOp::View => {
                self.operands(&operands[..1]);
                put!(self.out, "[{}][{}]", self.names(&operands[1..2]), self.names(&operands[2..]));
                self.conversion(op, "to");
            }
        }
    }

    fn access(&mut self, op: &'a Op, access: &Access) {
        let (leading, indices) = (&op.operands[..access.indices.start], &op.operands[access.indices.clone()]);
        put!(self.out, " {}[{}]", self.names(leading), self.names(indices));
        for &operand in &op.operands[access.indices.end..] {
            put!(self.out, ", {}", self.names.of(operand));
        }
        let (buffer, tile) = (&self.values[op.operands[access.buffer]], &self.values[access.tile]);
        if let OpKind::TransferRead(transfer) | OpKind::TransferWrite(transfer) = &op.kind {
            self.transfer_attributes(transfer, indices.len());
        }
        let mask = access.mask.map(|position| &self.values[op.operands[position]]);
        match (&op.kind, mask) {
            (OpKind::MaskedLoad, Some(mask)) => put!(self.out, " : {buffer}, {mask}, {tile} into {tile}"),
            (OpKind::MaskedStore, Some(mask)) => put!(self.out, " : {buffer}, {mask}, {tile}"),
            (OpKind::TransferWrite(_), _) => put!(self.out, " : {tile}, {buffer}"),
            _ if matches!(tile, Type::Scalar(_)) => put!(self.out, " : {buffer}"),
            _ => put!(self.out, " : {buffer}, {tile}"),
        }
    }

    fn transfer_attributes(&mut self, transfer: &Transfer, buffer_rank: usize) {
        let Transfer { axes, in_bounds } = transfer;
        let mut attributes = Vec::new();
        if in_bounds.contains(&true) {
            attributes.push(format!("in_bounds = {in_bounds:?}"));
        }
        if axes.contains(&None) || *axes != Transfer::trailing(buffer_rank, axes.len(), false).axes {
            let results = axes.iter().map(|axis| axis.map_or(AffineExpr::Constant(0), AffineExpr::Operand)).collect();
            attributes
                .push(format!("permutation_map = {}", AffineMap { dimensions: buffer_rank, symbols: 0, results }));
        }
        if !attributes.is_empty() {
            put!(self.out, " {{{}}}", attributes.join(", "));
        }
    }
}
