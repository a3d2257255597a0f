//! Parses numbers and dense constants.

use itertools::Itertools;

use super::{
    Parser, Result,
    attribute::{Attribute, I64},
};
use crate::{
    frontend::ReadError,
    ir::{Constant, FloatFormat, IllFormed, ScalarType, Span, Type, VectorType},
};

/// A number whose type is not yet known.
#[derive(Clone, Copy)]
enum Literal {
    /// `magnitude` is `None` past 64 bits.
    Integer {
        negative: bool,
        magnitude: Option<u64>,
        hex: bool,
    },
    Float(f64),
}

impl Literal {
    /// The sign-extended bit pattern in a type, or else why MLIR refuses the pair.
    fn pattern(self, ty: ScalarType) -> std::result::Result<i64, &'static str> {
        const OUT_OF_RANGE: &str = "is out of range for";
        let (negative, magnitude) = match (self, ty.float()) {
            (Self::Float(number), Some(format)) => return Ok(format.encode(number)),
            (Self::Float(_), None) => return Err("is a float, but its type is"),
            (Self::Integer { hex: false, .. }, Some(_)) => return Err("needs a decimal point to be an"),
            (Self::Integer { negative: true, .. }, Some(_)) => return Err("cannot have a sign as the bits of an"),
            (Self::Integer { negative, magnitude, .. }, _) => (negative, magnitude.ok_or(OUT_OF_RANGE)?),
        };
        let sign_bit = 1 << (ty.bits() - 1);
        let range = match (negative, ty) {
            (true, _) => 1..=sign_bit,
            (false, ScalarType::Index) => 0..=sign_bit - 1,
            (false, _) => 0..=(sign_bit - 1) | sign_bit,
        };
        let pattern = if negative { magnitude.wrapping_neg() } else { magnitude };
        if range.contains(&magnitude) { Ok(ty.truncate(pattern.cast_signed())) } else { Err(OUT_OF_RANGE) }
    }

    fn typed(self, ty: ScalarType, span: Span) -> Result<i64> {
        self.pattern(ty).map_err(|fault| ReadError::Syntax { span, cause: format!("this number {fault} {ty}") })
    }
}

/// The elements of a constant, with equal ones stored once.
fn constant(patterns: Vec<i64>) -> Constant {
    if patterns.iter().all_equal() {
        Constant::Splat(patterns.first().copied().unwrap_or(0))
    } else {
        Constant::Dense(patterns.into())
    }
}

/// The elements in the bytes of a hex string, unless its length fits neither one element nor `count`.
fn unpack(bytes: &[u8], element: ScalarType, count: usize) -> Option<Vec<i64>> {
    if element == ScalarType::BOOL {
        // Booleans are packed eight to a byte, and a byte of equal bits stands for any number of them.
        let count = if matches!(bytes, [0 | 0xFF]) { 1 } else { count };
        let bit = |position: usize| -i64::from(bytes[position / 8] >> (position % 8) & 1);
        return (bytes.len() == count.div_ceil(8)).then(|| (0..count).map(bit).collect());
    }
    let width = element.bits().div_ceil(8) as usize;
    let little_endian = |bytes: &[u8]| element.truncate(bytes.iter().rfold(0, |high, &low| high << 8 | i64::from(low)));
    (bytes.len() == width || bytes.len() == width * count).then(|| bytes.chunks(width).map(little_endian).collect())
}

impl<'a> Parser<'a> {
    fn literal(&mut self) -> Result<Literal> {
        let negative = self.input.eat("-");
        let rest = self.input.rest();
        let run =
            |from: usize, is_digit: fn(&u8) -> bool| from + rest[from..].iter().take_while(|it| is_digit(it)).count();
        if matches!(rest, [b'0', b'x', digit, ..] if digit.is_ascii_hexdigit()) {
            let magnitude = u64::from_str_radix(&self.input.take(run(2, u8::is_ascii_hexdigit))[2..], 16).ok();
            return Ok(Literal::Integer { negative, magnitude, hex: true });
        }
        let whole = run(0, u8::is_ascii_digit);
        if whole == 0 {
            return Err(self.input.expected("a number"));
        }
        if rest.get(whole) != Some(&b'.') {
            return Ok(Literal::Integer { negative, magnitude: self.input.take(whole).parse().ok(), hex: false });
        }
        let fraction = run(whole + 1, u8::is_ascii_digit);
        let end = match rest[fraction..] {
            [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
                run(fraction + 2, u8::is_ascii_digit)
            }
            _ => fraction,
        };
        // MLIR too rounds to `f64` first, whatever the type.
        let number: f64 = self.input.take(end).parse().expect("MLIR's float literals are among Rust's");
        Ok(Literal::Float(if negative { -number } else { number }))
    }

    /// A signed 64-bit integer.
    pub fn integer(&mut self) -> Result<i64> {
        let span = self.input.span();
        match self.literal()? {
            Literal::Integer { magnitude: Some(0), .. } => Ok(0),
            literal => literal.typed(ScalarType::Index, span),
        }
    }

    /// A number and its optional type. Gives `None` for a type that the IR lacks.
    pub fn number_attribute(&mut self) -> Result<Option<Attribute<'a>>> {
        let span = self.input.span();
        let literal = self.literal()?;
        let ty = match (self.input.eat(":").then(|| self.any_type()).transpose()?, literal) {
            (None, Literal::Integer { .. }) => I64,
            (None, Literal::Float(_)) => ScalarType::Float(FloatFormat::F64),
            (Some(Attribute::Type(Type::Scalar(ty))), _) => ty,
            (Some(Attribute::OtherType(_)), _) => return Ok(None),
            (Some(_), _) => return Err(ReadError::Syntax { span, cause: "a number needs a scalar type".to_owned() }),
        };
        Ok(Some(Attribute::Number(literal.typed(ty, span)?, ty)))
    }

    fn element(&mut self, ty: ScalarType) -> Result<i64> {
        match ty {
            ScalarType::BOOL if self.input.eat("true") => Ok(-1),
            ScalarType::BOOL if self.input.eat("false") => Ok(0),
            _ => {
                let span = self.input.span();
                self.literal()?.typed(ty, span)
            }
        }
    }

    /// What follows `array`. Gives `None` for an element type that the IR lacks.
    pub fn dense_array(&mut self) -> Result<Option<Attribute<'a>>> {
        let start = self.input.checkpoint();
        self.input.expect("<")?;
        let Attribute::Type(Type::Scalar(ty)) = self.any_type()? else {
            self.input = start;
            return self.input.skip_group("<").map(|()| None);
        };
        let mut patterns = Vec::new();
        if self.input.eat(":") {
            self.separated(|parser| parser.element(ty).map(|pattern| patterns.push(pattern)))?;
        }
        self.input.expect(">").map(|()| Some(Attribute::DenseArray(patterns.into(), ty)))
    }

    /// What follows `dense`. The type comes last, so it is read first.
    pub fn dense_attribute(&mut self) -> Result<Option<Attribute<'a>>> {
        let start = self.input.checkpoint();
        self.input.skip_group("<")?;
        self.input.expect(":")?;
        let type_span = self.input.span();
        let (ty, is_tensor) = match self.any_type()? {
            Attribute::Type(Type::Vector(ty)) => (ty, false),
            Attribute::Tensor(ty, _) => (ty, true),
            other @ Attribute::OtherType(_) => return Ok(Some(other)),
            Attribute::Type(Type::MemRef(_)) => return Ok(None),
            _ => return Err(ReadError::Syntax { span: type_span, cause: "`dense` needs a shaped type".to_owned() }),
        };
        let end = std::mem::replace(&mut self.input, start);
        let elements = self.dense_elements(&ty)?;
        self.input = end;
        Ok(Some(Attribute::Elements { elements, ty, is_tensor }))
    }

    /// The `<...>` of a `dense` whose type is known.
    pub fn dense_elements(&mut self, ty: &VectorType) -> Result<Constant> {
        let start = self.input.checkpoint();
        self.input.expect("<")?;
        let count = ty.shape.iter().product::<i64>() as usize;
        let mut patterns = Vec::new();
        let outcome = match self.input.peek() {
            Some(b'>') if count == 0 => Ok(()),
            Some(b'[') => self.rows(&ty.shape, ty.element, &mut patterns),
            Some(b'"') => self.hex_elements(ty.element, count).map(|unpacked| patterns = unpacked),
            _ => self.element(ty.element).map(|pattern| patterns.push(pattern)),
        };
        if let Err(ReadError::IllFormed(IllFormed { cause, span })) = outcome {
            self.note_ill_formed(span, |_| cause);
            self.input = start;
            self.input.skip_group("<")?;
        } else {
            outcome?;
            self.input.expect(">")?;
        }
        Ok(constant(patterns))
    }

    fn rows(&mut self, shape: &[i64], element: ScalarType, patterns: &mut Vec<i64>) -> Result {
        let span = self.input.span();
        match (shape.split_first(), self.input.peek()) {
            (Some((&extent, inner)), Some(b'[')) => {
                let rows = self.list("[]", |parser| parser.rows(inner, element, patterns))?;
                if rows.len() as i64 == extent { Ok(()) } else { Err(misshapen(span)) }
            }
            (Some(_), _) => self.element(element).and(Err(misshapen(span))),
            (None, Some(b'[')) => Err(misshapen(span)),
            (None, _) => self.element(element).map(|pattern| patterns.push(pattern)),
        }
    }

    fn hex_elements(&mut self, element: ScalarType, count: usize) -> Result<Vec<i64>> {
        let span = self.input.span();
        let bytes = self.input.string()?.and_then(|text| hex::decode(text.strip_prefix("0x")?).ok());
        let cause = "expected `0x` and pairs of hex digits in this string";
        let bytes = bytes.ok_or_else(|| ReadError::Syntax { span, cause: cause.to_owned() })?;
        unpack(&bytes, element, count).ok_or_else(|| misshapen(span))
    }
}

fn misshapen(span: Span) -> ReadError {
    IllFormed { cause: "the elements of this constant do not have the shape of its type".to_owned(), span }.into()
}
