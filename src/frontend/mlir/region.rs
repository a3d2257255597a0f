//! Parses regions, the ops in them, and the generic form of an op.

use smallvec::SmallVec;

use super::{
    Nest, Parser, Result,
    attribute::{Attribute, Attributes},
    canonical, convert,
    op_name::{Modelled, is_known_dialect, qualified},
    scanner::excerpt,
    scope::Use,
};
use crate::{
    frontend::ReadError,
    ir::{Block, Op, OpKind, OpName, Span, Type, Unsupported, Value, spelling::Quoted},
};

/// The most results that one name or one op may stand for.
const MAX_RESULTS: i64 = 1 << 20;

/// An op as it is written, in either form.
#[derive(Default)]
pub struct RawOp<'a> {
    pub operands: SmallVec<[Use<'a>; 4]>,
    pub results: SmallVec<[Type; 1]>,
    /// What the generic form has between `<` and `>`.
    pub properties: Option<Attribute<'a>>,
    pub attributes: Attributes<'a>,
    /// `None` is a region without a block.
    pub regions: Vec<Option<Block>>,
    pub span: Span,
}

impl RawOp<'_> {
    /// Moves the properties among the attributes, where older versions of MLIR print them.
    pub fn merge_properties(&mut self) {
        match self.properties.take() {
            Some(Attribute::Dictionary(entries)) => {
                self.attributes.0.append(&mut std::rc::Rc::unwrap_or_clone(entries).0)
            }
            Some(other) => self.attributes.add("<properties>", other),
            None => {}
        }
    }
}

/// A block argument.
pub struct Argument<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub span: Span,
}

/// The names before an op's `=`, each with the number of results that it stands for.
type ResultNames<'a> = SmallVec<[(&'a str, usize); 2]>;

pub fn unsupported_op(name: &str, place: &str, span: Span) -> ReadError {
    Unsupported::new(format!("the op `{}`{place}", excerpt(name)), span).into()
}

impl<'a> Parser<'a> {
    /// `{ ops }`. `arguments` are those that the op's own syntax has declared; else a label adds them to the list.
    pub fn region(&mut self, arguments: &mut Vec<Argument<'a>>, terminator: OpName) -> Result<Option<Block>> {
        self.input.expect("{")?;
        self.nested(Nest::Regions, |parser| {
            if arguments.is_empty() {
                if parser.input.eat("}") {
                    return Ok(None);
                }
                *arguments = parser.block_label()?;
            } else if parser.input.at("^") {
                return Err(parser
                    .input
                    .error("a region whose arguments are named before it cannot start with a label"));
            }
            parser.scoped(|parser| parser.block(arguments, terminator)).map(Some)
        })
    }

    /// `^name(arguments):`, if it comes next.
    pub fn block_label(&mut self) -> Result<Vec<Argument<'a>>> {
        if !self.input.at("^") {
            return Ok(Vec::new());
        }
        self.input.prefixed_name(b'^', "a label")?;
        let argument = |parser: &mut Self| {
            let (span, name) = (parser.input.span(), parser.value_name()?);
            parser.input.expect(":")?;
            let ty = parser.value_type()?;
            parser.skip_location().map(|()| Argument { name, ty, span })
        };
        let arguments = if self.input.at("(") { self.list("()", argument)? } else { Vec::new() };
        self.input.expect(":").map(|()| arguments)
    }

    fn block(&mut self, arguments: &[Argument<'a>], terminator: OpName) -> Result<Block> {
        let mut block = Block::default();
        for Argument { name, ty, span } in arguments {
            let value = self.scope.values.add(ty.clone());
            self.bind(name, &[value], *span);
            block.arguments.push(value);
        }
        while !self.input.eat("}") {
            if self.input.at("^") {
                return Err(Unsupported::new("a region of several blocks", self.input.span()).into());
            }
            self.operation(&mut block.ops, terminator)?;
        }
        Ok(block)
    }

    /// Refuses an absurd number of results.
    pub fn result_count(&self, count: i64) -> Result<usize> {
        if count > MAX_RESULTS {
            return Err(self.limit(format!("an op has more than {MAX_RESULTS} results")));
        }
        Ok(count as usize)
    }

    /// `%a, %b:2 =`, if it comes next.
    pub fn result_names(&mut self) -> Result<ResultNames<'a>> {
        let mut names = ResultNames::new();
        if self.input.at("%") {
            self.separated(|parser| {
                let name = parser.value_name()?;
                let count = if parser.input.eat(":") { parser.input.digits("a number of results")? } else { 1 };
                if count == 0 {
                    return Err(parser.input.error("a name must stand for at least one result"));
                }
                parser.result_count(count).map(|count| names.push((name, count)))
            })?;
            self.input.expect("=")?;
        }
        Ok(names)
    }

    /// The full name of the op that comes next, and whether it is in generic form.
    pub fn op_name(&mut self) -> Result<(std::borrow::Cow<'a, str>, bool)> {
        if self.input.at("\"\"") {
            return Err(self.input.error("an op name cannot be empty"));
        }
        if self.input.at("\"") {
            return Ok((self.input.name("an op")?, true));
        }
        Ok((self.input.word("an op", qualified)?.into(), false))
    }

    fn operation(&mut self, ops: &mut Vec<Op>, terminator: OpName) -> Result {
        self.step()?;
        let span = self.input.span();
        let mut raw = RawOp { span, ..RawOp::default() };
        let names = self.result_names()?;
        let (name, is_generic) = self.op_name()?;
        let modelled = Modelled::from_name(&name);
        match modelled {
            Some(op) if is_generic => {
                let inner = if op == Modelled::Named(OpName::Warp) { OpName::WarpYield } else { OpName::Yield };
                self.generic(&mut raw, |parser| parser.region(&mut Vec::new(), inner))?;
            }
            Some(op) => self.custom(op, &mut raw)?,
            None if is_generic && !is_known_dialect(name.split('.').next().unwrap_or_default()) => {
                self.generic(&mut raw, |_| Err(unsupported_op(&name, " with a region", span)))?;
            }
            None => return Err(unsupported_op(&name, "", span)),
        }
        self.skip_location()?;
        // The IR has one yield, so only the reader can see that it is the wrong dialect's.
        if matches!(modelled, Some(Modelled::Named(op @ (OpName::Yield | OpName::WarpYield))) if op != terminator) {
            self.note_ill_formed(span, |_| format!("`{name}` stands in a region that must end in `{terminator}`"));
        }
        self.define(&name, modelled, raw, &names, ops)
    }

    /// Adds an op to its block, and binds the names of its results.
    fn define(
        &mut self,
        name: &str,
        modelled: Option<Modelled>,
        raw: RawOp<'a>,
        names: &ResultNames<'a>,
        ops: &mut Vec<Op>,
    ) -> Result {
        let span = raw.span;
        let (named, count) = (names.iter().map(|(_, count)| count).sum::<usize>(), raw.results.len());
        if named != 0 && named != count {
            self.note_ill_formed(span, |_| format!("`{}` has {count} results, but {named} are named", excerpt(name)));
        }
        if self.ill_formed.is_some() {
            return Ok(());
        }
        let values = &mut self.scope.values;
        let converted = match modelled {
            Some(op) => convert::convert(op, raw, values, ops).map_err(|defect| defect.of(format_args!("`{name}`"))),
            None => canonical::spell(raw.properties.as_ref(), &raw.attributes)
                .map(|attributes| {
                    raw.into_op(OpKind::Opaque { name: name.into(), attributes: attributes.into() }, values)
                })
                .map_err(|defect| defect.of(format_args!("the op {}", Quoted(&excerpt(name))))),
        };
        let Some(op) = self.settle(span, converted)? else { return Ok(()) };
        let mut unnamed: &[Value] = &op.results;
        for &(name, count) in names {
            self.bind(name, &unnamed[..count], span);
            unnamed = &unnamed[count..];
        }
        ops.push(op);
        Ok(())
    }

    /// A list of operands in a pair of brackets.
    pub fn operand_list(&mut self, brackets: &str, raw: &mut RawOp<'a>) -> Result {
        self.bracketed(brackets, |parser| parser.add_operand(raw))
    }

    pub fn add_operand(&mut self, raw: &mut RawOp<'a>) -> Result {
        self.operand(raw.span).map(|operand| raw.operands.push(operand))
    }

    /// What follows the name in the generic form: `(operands) <properties> (regions) {attributes} : type`.
    pub fn generic(
        &mut self,
        raw: &mut RawOp<'a>,
        mut region: impl FnMut(&mut Self) -> Result<Option<Block>>,
    ) -> Result {
        self.operand_list("()", raw)?;
        if self.input.at("[") {
            return Err(Unsupported::new("an op with successors", raw.span).into());
        }
        if self.input.eat("<") {
            raw.properties = Some(self.attribute()?);
            self.input.expect(">")?;
        }
        if self.input.eat("(") {
            self.separated(|parser| region(parser).map(|block| raw.regions.push(block)))?;
            self.input.expect(")")?;
        }
        self.optional_dictionary(&mut raw.attributes)?;
        self.input.expect(":")?;
        self.functional_type(raw)
    }

    /// `(operand types) -> result types`.
    pub fn functional_type(&mut self, raw: &mut RawOp<'a>) -> Result {
        let signature = self.signature()?;
        self.check_uses(&raw.operands, &signature.inputs, raw.span);
        raw.results = signature.results.into();
        Ok(())
    }
}
