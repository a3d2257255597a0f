//! How MLIR spells names, numbers, constants and affine maps.

use std::fmt::{self, Display, Formatter, Write};

use itertools::Itertools;

use super::{AffineBinary, AffineExpr, AffineMap, Constant, FastMath, FloatFormat, IntFlags, ScalarType};

/// Whether an identifier can start with `byte`.
pub fn starts_identifier(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// Whether `byte` can follow the first of an identifier.
pub fn continues_identifier(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

/// The length of the name at the start of `text`, which follows a `%`, `^`, `#` or `!`.
pub fn suffix_length(text: &[u8]) -> usize {
    if text.first().is_some_and(u8::is_ascii_digit) {
        text.iter().take_while(|byte| byte.is_ascii_digit()).count()
    } else {
        text.iter().take_while(|&&byte| continues_identifier(byte) || byte == b'-').count()
    }
}

/// A string literal.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for byte in self.0.bytes() {
            if matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\' {
                f.write_char(byte.into())?;
            } else {
                write!(f, "\\{byte:02X}")?;
            }
        }
        f.write_char('"')
    }
}

/// The name of a symbol or an attribute, quoted unless it is an identifier.
pub struct Name<'a>(pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut bytes = self.0.bytes();
        let is_bare = bytes.next().is_some_and(starts_identifier) && bytes.all(continues_identifier);
        if is_bare { f.write_str(self.0) } else { Quoted(self.0).fmt(f) }
    }
}

/// One element, without its type. It reads back to the same bits.
pub struct Element(pub i64, pub ScalarType);

impl Display for Element {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self(pattern, ScalarType::BOOL) => (pattern != 0).fmt(f),
            Self(pattern, ScalarType::Float(format)) => match decimal(pattern, format) {
                Some(text) => f.write_str(&text),
                None => write!(f, "0x{:X}", pattern as u64 & (u64::MAX >> (64 - format.bits()))),
            },
            Self(number, _) => number.fmt(f),
        }
    }
}

/// A short decimal literal for a float, if one survives MLIR's rounding by way of `f64`.
fn decimal(pattern: i64, format: FloatFormat) -> Option<String> {
    let number = Some(format.decode(pattern)).filter(|number| number.is_finite())?;
    let text = if format == FloatFormat::F64 { format!("{number:?}") } else { format!("{:?}", number as f32) };
    let text = if text.contains('.') { text } else { text.replace('e', ".0e") };
    (format.encode(text.parse().ok()?) == pattern).then_some(text)
}

/// One element with its type, which `true` and `false` imply.
pub struct TypedElement(pub i64, pub ScalarType);

impl Display for TypedElement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Element(self.0, self.1).fmt(f)?;
        if self.1 == ScalarType::BOOL { Ok(()) } else { write!(f, " : {}", self.1) }
    }
}

/// `dense<...>` for a shape and an element type, without the type.
pub struct Dense<'a>(pub &'a Constant, pub &'a [i64], pub ScalarType);

impl Display for Dense<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Constant::Splat(pattern) => write!(f, "dense<{}>", Element(*pattern, self.2)),
            Constant::Dense(patterns) => write!(f, "dense<{}>", Rows(patterns, self.1, self.2)),
        }
    }
}

/// Elements, nested in one list for each axis of a shape.
struct Rows<'a>(&'a [i64], &'a [i64], ScalarType);

impl Display for Rows<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some((&count, inner)) = self.1.split_first() else { return Element(self.0[0], self.2).fmt(f) };
        let rows = self.0.chunks(self.0.len() / count as usize).map(|row| Rows(row, inner, self.2));
        write!(f, "[{}]", rows.format(", "))
    }
}

/// A set of flags in angle brackets.
fn flag_list(names: impl Iterator<Item = impl Display>) -> String {
    let names = names.format(",").to_string();
    if names.is_empty() { "<none>".to_owned() } else { format!("<{}>", names.to_lowercase()) }
}

/// What follows `fastmath`.
pub fn fast_math(flags: FastMath) -> String {
    if flags.is_all() { "<fast>".to_owned() } else { flag_list(flags.iter_names().map(|(name, _)| name)) }
}

/// What follows `overflow`.
pub fn overflow(flags: IntFlags) -> String {
    flag_list([flags.no_signed_wrap.then_some("nsw"), flags.no_unsigned_wrap.then_some("nuw")].into_iter().flatten())
}

impl Display for AffineMap {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = |letter, count| (0..count).format_with(", ", move |n, f| f(&format_args!("{letter}{n}")));
        write!(f, "affine_map<({})", names('d', self.dimensions))?;
        if self.symbols > 0 {
            write!(f, "[{}]", names('s', self.symbols))?;
        }
        let results = self.results.iter().map(|expr| Term { expr, dimensions: self.dimensions, context: Binding::Sum });
        write!(f, " -> ({})>", results.format(", "))
    }
}

/// How tightly an affine expression holds together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Sum,
    Product,
    Atom,
}

/// An affine expression, in parentheses if it binds less tightly than its context needs.
struct Term<'a> {
    expr: &'a AffineExpr,
    dimensions: usize,
    context: Binding,
}

impl Display for Term<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.expr {
            // MLIR reads the magnitude before the sign, and this one does not fit.
            AffineExpr::Constant(i64::MIN) => write!(f, "({} - 1)", -i64::MAX),
            AffineExpr::Constant(number) => number.fmt(f),
            AffineExpr::Operand(position) => match position.checked_sub(self.dimensions) {
                Some(symbol) => write!(f, "s{symbol}"),
                None => write!(f, "d{position}"),
            },
            AffineExpr::Binary(op, sides) => {
                let (own, tighter) = match op {
                    AffineBinary::Add => (Binding::Sum, Binding::Product),
                    _ => (Binding::Product, Binding::Atom),
                };
                let left = Term { expr: &sides.0, context: own, ..*self };
                let right = Term { expr: &sides.1, context: tighter, ..*self };
                if own < self.context { write!(f, "({left} {op} {right})") } else { write!(f, "{left} {op} {right}") }
            }
        }
    }
}
