//! The custom forms of ops, each a sequence of [`Piece`]s that fills in what the generic form would say.

use super::{
    Parser, Result,
    attribute::{Attribute, I64},
    convert::DYNAMIC,
    op_name::Modelled,
    region::RawOp,
};
use crate::ir::{Cast, FloatPredicate, IntPredicate, OpName, ScalarOp, ScalarType, Type, Unsupported};

/// A part of an op's custom form.
#[derive(Clone, Copy)]
enum Piece {
    /// Punctuation or a keyword.
    Token(&'static str),
    /// This many operands.
    Operands(usize),
    /// Any number of operands.
    AnyOperands,
    /// A comma and an operand, or nothing.
    OptionalOperand,
    /// Operands in these brackets.
    Bracketed(&'static str),
    /// One operand in square brackets for each axis of the operand before them.
    Indices,
    /// Numbers and operands in these brackets, for the named attribute.
    Extents(&'static str, &'static str),
    /// The value of the named attribute.
    Value(&'static str),
    /// A keyword that sets the attribute of its name, or nothing.
    Flag(&'static str),
    /// An attribute dictionary, or nothing.
    Dictionary,
    /// An attribute dictionary or nothing, and the colon before the types.
    Colon,
    /// The type of one operand, counted from the end if negative.
    TypeOf(isize),
    /// The one type of all operands.
    TypeOfAll,
    ResultType,
    /// Nothing: there is a result, whose type follows from that of one operand.
    ResultFrom(usize, fn(&Type) -> Type),
    /// Nothing: there is a result of this type.
    Gives(ScalarType),
    Special(for<'a> fn(&mut Parser<'a>, &mut RawOp<'a>) -> Result),
}

use Piece::*;

const COMMA: Piece = Token(",");
const FLAGS: Piece = Special(|parser, raw| parser.flags(raw));
const COMBINER: Piece = Special(|parser, raw| parser.short_attribute("kind", Parser::combiner, raw));
const LIKE_FIRST: Piece = ResultFrom(0, Type::clone);
const LIKE_SECOND: Piece = ResultFrom(1, Type::clone);
const ELEMENT: Piece = ResultFrom(0, |ty| Type::Scalar(ty.element()));
const COMPARISON: Piece = ResultFrom(0, |ty| ty.with_element(ScalarType::BOOL));
const INDEX: Piece = Gives(ScalarType::Index);

#[rustfmt::skip]
fn scalar_form(op: ScalarOp) -> &'static [Piece] {
    let arity = match op {
        ScalarOp::Int(op, _) => op.arity(),
        ScalarOp::Float(op, _) => op.arity(),
        ScalarOp::Cast(Cast::TruncateFloat, ..) => {
            return &[
                Operands(1), Special(|p, raw| p.rounding_mode(raw)), FLAGS, Colon, TypeOf(0), Token("to"), ResultType,
            ];
        }
        _ => return &[Operands(1), FLAGS, Colon, TypeOf(0), Token("to"), ResultType],
    };
    match arity {
        1 => &[Operands(1), FLAGS, Colon, TypeOfAll, LIKE_FIRST],
        2 => &[Operands(2), FLAGS, Colon, TypeOfAll, LIKE_FIRST],
        _ => &[Operands(3), FLAGS, Colon, TypeOfAll, LIKE_FIRST],
    }
}

#[rustfmt::skip]
fn named_form(op: OpName) -> &'static [Piece] {
    use OpName::*;
    match op {
        Constant => &[Dictionary, Special(|p, raw| p.constant_value(raw))],
        CompareInt => &[
            Special(|p, raw| p.predicate(|word| Some(word.parse::<IntPredicate>().ok()? as i64), raw)),
            COMMA, Operands(2), Colon, TypeOfAll, COMPARISON,
        ],
        CompareFloat => &[
            Special(|p, raw| p.predicate(|word| Some(word.parse::<FloatPredicate>().ok()? as i64), raw)),
            COMMA, Operands(2), FLAGS, Colon, TypeOfAll, COMPARISON,
        ],
        Select => &[Operands(3), Colon, Special(|p, raw| p.select_types(raw)), LIKE_SECOND],
        Poison => &[Dictionary, Special(|p, raw| p.poison_value(raw)), Token(":"), ResultType],
        AffineApply => &[Value("map"), Special(|p, raw| p.map_operands(true, raw)), Dictionary, INDEX],
        AffineMin | AffineMax => &[Value("map"), Special(|p, raw| p.map_operands(false, raw)), Dictionary, INDEX],
        Delinearize => &[
            Operands(1), Token("into"), Extents("()", "static_basis"), Colon,
            Special(|p, raw| p.separated(|p| p.value_type().map(|ty| raw.results.push(ty)))),
        ],
        Linearize => &[
            Flag("disjoint"), Bracketed("[]"), Token("by"), Extents("()", "static_basis"), Colon, ResultType,
        ],
        Broadcast | ShapeCast | ExtractSlice | MemRefCast => &[Operands(1), Colon, TypeOf(0), Token("to"), ResultType],
        Splat => &[Operands(1), Colon, ResultType],
        Extract => &[Operands(1), Extents("[]", "static_position"), Colon, ResultType, Token("from"), TypeOf(0)],
        Insert => &[
            Operands(2), Extents("[]", "static_position"), Colon, TypeOf(0), Token("into"), TypeOf(1), LIKE_SECOND,
        ],
        ExtractElement => &[Operands(1), Special(|p, raw| p.element_position(raw)), Colon, TypeOf(0), ELEMENT],
        InsertElement => &[Operands(2), Special(|p, raw| p.element_position(raw)), Colon, TypeOf(1), LIKE_SECOND],
        InsertSlice => &[Operands(2), Colon, TypeOf(0), Token("into"), TypeOf(1), LIKE_SECOND],
        Transpose => &[Operands(1), COMMA, Value("permutation"), Colon, TypeOf(0), Token("to"), ResultType],
        VectorShuffle => &[Operands(2), Special(|p, raw| p.shuffle_mask(raw)), Colon, TypeOf(0), COMMA, TypeOf(1)],
        FromElements | CreateMask => &[AnyOperands, Colon, ResultType],
        ToElements => &[Operands(1), Colon, TypeOf(0), Special(|p, raw| p.element_results(raw))],
        Step => &[Colon, ResultType],
        ConstantMask => &[Value("mask_dim_sizes"), Colon, ResultType],
        Reduction => &[
            COMBINER, COMMA, Operands(1), OptionalOperand, FLAGS, Colon, TypeOf(0), Token("into"), ResultType,
        ],
        MultiReduction => &[
            COMBINER, COMMA, Operands(2), Dictionary, Value("reduction_dims"),
            Token(":"), TypeOf(0), Token("to"), ResultType,
        ],
        VectorFma => &[Operands(3), Colon, TypeOfAll, LIKE_FIRST],
        VectorLoad => &[Operands(1), Indices, Colon, TypeOf(0), COMMA, ResultType],
        VectorStore => &[Operands(2), Indices, Colon, TypeOf(1), COMMA, TypeOf(0)],
        MaskedLoad => &[
            Operands(1), Indices, COMMA, Operands(2),
            Colon, TypeOf(0), COMMA, TypeOf(-2), COMMA, TypeOf(-1), Token("into"), ResultType,
        ],
        MaskedStore => &[
            Operands(1), Indices, COMMA, Operands(2), Colon, TypeOf(0), COMMA, TypeOf(-2), COMMA, TypeOf(-1),
        ],
        TransferRead => &[
            Operands(1), Indices, COMMA, Operands(1), OptionalOperand, Colon, TypeOf(0), COMMA, ResultType,
        ],
        TransferWrite => &[Operands(2), Indices, OptionalOperand, Colon, TypeOf(0), COMMA, TypeOf(1)],
        Load => &[Operands(1), Indices, Colon, TypeOf(0), ELEMENT],
        Store => &[Operands(2), Indices, Colon, TypeOf(1)],
        Alloc | Alloca => &[Bracketed("()"), Special(|p, raw| p.layout_symbols(raw)), Colon, ResultType],
        Dealloc => &[Operands(1), Colon, TypeOf(0)],
        GetGlobal => &[Value("name"), Token(":"), ResultType, Dictionary],
        Dim => &[Dictionary, Operands(2), Token(":"), TypeOf(0), INDEX],
        Copy => &[Operands(2), Colon, TypeOf(0), Token("to"), TypeOf(1)],
        Subview => &[
            Operands(1), Extents("[]", "static_offsets"), Extents("[]", "static_sizes"),
            Extents("[]", "static_strides"),
            Colon, TypeOf(0), Token("to"), ResultType,
        ],
        View => &[
            Operands(1), Token("["), Operands(1), Token("]"), Bracketed("[]"), Colon, TypeOf(0),
            Token("to"), ResultType,
        ],
        For => &[Special(|p, raw| p.for_loop(raw)), Dictionary],
        While => &[Special(|p, raw| p.while_loop(raw))],
        Condition => &[Token("("), Operands(1), Token(")"), Dictionary, Special(|p, raw| p.typed_operands(raw))],
        If => &[Operands(1), Special(|p, raw| p.branches(raw)), Dictionary],
        Warp => &[Token("("), Operands(1), Token(")"), Special(|p, raw| p.warp(raw)), Dictionary],
        Yield | WarpYield | Return => &[Dictionary, Special(|p, raw| p.typed_operands(raw))],
        Call => &[Value("callee"), Bracketed("()"), Colon, Special(|p, raw| p.functional_type(raw))],
        LaneId => &[Special(|p, raw| p.lane_bound(raw)), Dictionary, INDEX],
        GpuShuffle => &[
            Special(|p, raw| p.short_attribute("mode", Parser::shuffle_mode, raw)),
            Operands(3), Colon, TypeOf(0), LIKE_FIRST, Gives(ScalarType::BOOL),
        ],
        Barrier => &[Dictionary],
        Buffer | Reserve | Tile | Arbitrary | Matmul | Digest | Unknown => &[
            Special(|p, _| Err(p.input.error("an op of the `tilecert` dialect must be in generic form"))),
        ],
    }
}

impl<'a> Parser<'a> {
    /// What follows the name in an op's custom form.
    pub fn custom(&mut self, op: Modelled, raw: &mut RawOp<'a>) -> Result {
        let form = match op {
            Modelled::Named(op) => named_form(op),
            Modelled::Scalar(op) => scalar_form(op),
        };
        form.iter().try_for_each(|&piece| self.piece(piece, raw))
    }

    fn piece(&mut self, piece: Piece, raw: &mut RawOp<'a>) -> Result {
        match piece {
            Token(token) => self.input.expect(token)?,
            Operands(count) => {
                self.add_operand(raw)?;
                (1..count).try_for_each(|_| self.input.expect(",").and_then(|()| self.add_operand(raw)))?;
            }
            AnyOperands if self.input.at("%") => self.separated(|parser| parser.add_operand(raw))?,
            OptionalOperand if self.input.eat(",") => self.add_operand(raw)?,
            Flag(keyword) if self.input.eat(keyword) => raw.attributes.add(keyword, Attribute::Unit),
            AnyOperands | OptionalOperand | Flag(_) => {}
            Bracketed(brackets) => self.operand_list(brackets, raw)?,
            Indices => self.indices(raw)?,
            Extents(brackets, name) => {
                let extents = self.list(brackets, |parser| parser.extent(raw))?;
                raw.attributes.add(name, Attribute::DenseArray(extents.into(), I64));
            }
            Value(name) => raw.attributes.add(name, self.attribute()?),
            Dictionary => self.optional_dictionary(&mut raw.attributes)?,
            Colon => self.optional_dictionary(&mut raw.attributes).and_then(|()| self.input.expect(":"))?,
            TypeOf(position) => {
                let ty = self.value_type()?;
                self.check_use(raw.operands[position.rem_euclid(raw.operands.len() as isize) as usize], &ty, raw.span);
            }
            TypeOfAll => {
                let ty = self.value_type()?;
                raw.operands.iter().for_each(|&operand| self.check_use(operand, &ty, raw.span));
            }
            ResultType => raw.results.push(self.value_type()?),
            ResultFrom(position, derive) => raw.results.push(derive(self.operand_type(raw, position))),
            Gives(ty) => raw.results.push(Type::Scalar(ty)),
            Special(parse) => parse(self, raw)?,
        }
        Ok(())
    }

    fn operand_type(&self, raw: &RawOp<'a>, position: usize) -> &Type {
        &self.scope.values[raw.operands[position].value]
    }

    fn extent(&mut self, raw: &mut RawOp<'a>) -> Result<i64> {
        if self.input.at("%") { self.add_operand(raw).map(|()| DYNAMIC) } else { self.integer() }
    }

    /// The IR tells indices from later operands by the buffer's rank, so their number is checked here.
    fn indices(&mut self, raw: &mut RawOp<'a>) -> Result {
        let buffer = raw.operands.len() - 1;
        self.operand_list("[]", raw)?;
        let count = raw.operands.len() - buffer - 1;
        if self.operand_type(raw, buffer).memref().is_some_and(|memref| memref.shape.len() != count) {
            self.note_ill_formed(raw.span, |it| {
                format!("{count} indices are given for {}", it.operand_type(raw, buffer))
            });
        }
        Ok(())
    }

    /// A dialect's attribute, either in full or in the short form that `short` reads.
    fn short_attribute(
        &mut self,
        name: &'static str,
        short: fn(&mut Self) -> Result<Attribute<'a>>,
        raw: &mut RawOp<'a>,
    ) -> Result {
        let value = if self.input.at("#") { self.attribute() } else { short(self) };
        value.map(|value| raw.attributes.add(name, value))
    }

    /// The flags of arithmetic. One that the op does not take is left over when it is converted.
    fn flags(&mut self, raw: &mut RawOp<'a>) -> Result {
        if self.input.eat("fastmath") {
            self.short_attribute("fastmath", Self::fast_math_flags, raw)?;
        } else if self.input.eat("overflow") {
            self.short_attribute("overflowFlags", Self::overflow_flags, raw)?;
        } else if self.input.eat("exact") {
            raw.attributes.add("isExact", Attribute::Unit);
        }
        Ok(())
    }

    fn rounding_mode(&mut self, raw: &mut RawOp<'a>) -> Result {
        match self.input.peek_word() {
            mode @ ("to_nearest_even" | "downward" | "upward" | "toward_zero" | "to_nearest_away") => {
                Err(Unsupported::new(format!("`arith.truncf` with the rounding mode `{mode}`"), raw.span).into())
            }
            _ => Ok(()),
        }
    }

    fn predicate(&mut self, number_of: fn(&str) -> Option<i64>, raw: &mut RawOp<'a>) -> Result {
        let mut ahead = self.input.clone();
        let number = ahead.name("a predicate").map(|name| number_of(&name))?;
        let number = number.ok_or_else(|| self.input.expected("a predicate"))?;
        self.input = ahead;
        raw.attributes.add("predicate", Attribute::Number(number, I64));
        Ok(())
    }

    fn constant_value(&mut self, raw: &mut RawOp<'a>) -> Result {
        let value = self.attribute()?;
        // Conversion refuses any other value, whatever the result type.
        raw.results.push(value.constant().map_or(Type::INDEX, |(_, ty)| ty));
        raw.attributes.add("value", value);
        Ok(())
    }

    fn poison_value(&mut self, raw: &mut RawOp<'a>) -> Result {
        if self.input.eat("<") {
            raw.attributes.add("value", self.attribute()?);
            self.input.expect(">")?;
        }
        Ok(())
    }

    /// The type of the values, after that of the condition unless it is `i1`.
    fn select_types(&mut self, raw: &mut RawOp<'a>) -> Result {
        let first = self.value_type()?;
        let (condition, ty) = if self.input.eat(",") { (first, self.value_type()?) } else { (Type::BOOL, first) };
        self.check_uses(&raw.operands, &[condition, ty.clone(), ty], raw.span);
        Ok(())
    }

    /// `(dimensions)[symbols]`. Only `affine.apply` is `strict` about which operand stands in which list.
    fn map_operands(&mut self, strict: bool, raw: &mut RawOp<'a>) -> Result {
        self.operand_list("()", raw)?;
        let given = raw.operands.len();
        if let Some(map) = raw.attributes.0[0].1.map().filter(|map| strict && map.dimensions != given) {
            self.note_ill_formed(raw.span, |_| format!("a map of {} dimensions is given {given}", map.dimensions));
        }
        if self.input.at("[") { self.operand_list("[]", raw) } else { Ok(()) }
    }

    /// `[%position : type]` or `[]`.
    fn element_position(&mut self, raw: &mut RawOp<'a>) -> Result {
        self.input.expect("[")?;
        if self.input.at("%") {
            [Operands(1), Token(":"), TypeOf(-1)].into_iter().try_for_each(|piece| self.piece(piece, raw))?;
        }
        self.input.expect("]")
    }

    /// The mask of `vector.shuffle`, whose length gives the result type.
    fn shuffle_mask(&mut self, raw: &mut RawOp<'a>) -> Result {
        let mask = self.attribute()?;
        let (source, rows) = (self.operand_type(raw, 0), mask.integers().map_or(0, |mask: Vec<_>| mask.len()));
        let shape: Vec<i64> = std::iter::once(rows as i64).chain(source.shape().iter().copied().skip(1)).collect();
        raw.results.push(Type::vector(&shape, source.element()));
        raw.attributes.add("mask", mask);
        Ok(())
    }

    /// A result for each element of the operand.
    fn element_results(&mut self, raw: &mut RawOp<'a>) -> Result {
        let source = self.operand_type(raw, 0);
        let element = Type::Scalar(source.element());
        let count = self.result_count(source.shape().iter().fold(1, |count, &extent| extent.saturating_mul(count)))?;
        self.expand((count * size_of::<Type>()) as u64)?;
        raw.results.resize(count, element);
        Ok(())
    }

    /// The `[symbols]` of an allocation's layout, if they come next.
    fn layout_symbols(&mut self, raw: &mut RawOp<'a>) -> Result {
        if self.input.at("[") {
            let sizes = raw.operands.len();
            self.operand_list("[]", raw)?;
            let segments = [sizes as i64, (raw.operands.len() - sizes) as i64];
            raw.attributes.add("operandSegmentSizes", Attribute::DenseArray(segments.into(), ScalarType::Int(32)));
        }
        Ok(())
    }

    fn lane_bound(&mut self, raw: &mut RawOp<'a>) -> Result {
        if self.input.eat("upper_bound") {
            raw.attributes.add("upper_bound", Attribute::Number(self.integer()?, ScalarType::Index));
        }
        Ok(())
    }
}
