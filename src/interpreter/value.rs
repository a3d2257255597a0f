//! One element as users read and write it.

use std::fmt;

use serde_json::Value as Json;

use super::concrete::Cell;
use crate::ir::{FloatFormat, ScalarType};

/// One element of an input or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// An ordinary value.
    Value {
        /// Its type.
        ty: ScalarType,
        /// Its bits, sign-extended.
        pattern: i64,
    },
    /// Poison.
    Poison,
    /// A value that depends on unwritten memory.
    Uninitialized,
}

impl Scalar {
    pub(crate) fn new(ty: ScalarType, pattern: i64) -> Self {
        Self::Value { ty, pattern: ty.truncate(pattern) }
    }

    pub(crate) fn of(ty: ScalarType, cell: Cell) -> Self {
        match cell {
            _ if cell.poison => Self::Poison,
            _ if cell.doubt().unwritten => Self::Uninitialized,
            _ => Self::new(ty, cell.pattern),
        }
    }
}

/// The number with the fewest digits that rounds to the pattern.
fn shortest(format: FloatFormat, pattern: i64) -> f64 {
    let number = format.decode(pattern);
    let short: f64 = (number as f32).to_string().parse().unwrap_or(number);
    if format.encode(short) == pattern { short } else { number }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Poison => f.write_str("poison"),
            Self::Uninitialized => f.write_str("uninitialized"),
            Self::Value { ty: ScalarType::BOOL, pattern } => write!(f, "{}", pattern != 0),
            Self::Value { ty: ScalarType::Float(format), pattern }
                if format.encode(format.decode(pattern)) != pattern =>
            {
                write!(f, "{:#x}", pattern as u64 & (u64::MAX >> (64 - format.bits())))
            }
            Self::Value { ty: ScalarType::Float(format), pattern } => write!(f, "{:?}", shortest(format, pattern)),
            Self::Value { pattern, .. } => write!(f, "{pattern}"),
        }
    }
}

/// A number or a Boolean where JSON has one; otherwise the text that [`fmt::Display`] gives.
impl serde::Serialize for Scalar {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Value { ty: ScalarType::BOOL, pattern } => serializer.serialize_bool(pattern != 0),
            Self::Value { ty: ScalarType::Int(_) | ScalarType::Index, pattern } => serializer.serialize_i64(pattern),
            Self::Value { ty: ScalarType::Float(format), pattern } if format.decode(pattern).is_finite() => {
                serializer.serialize_f64(shortest(format, pattern))
            }
            _ => serializer.collect_str(self),
        }
    }
}

/// The bit pattern of type `ty` that `json` spells.
pub(super) fn parse_scalar(json: &Json, ty: ScalarType) -> Result<i64, String> {
    let fitting = |integer: i128| (-1 << (ty.bits() - 1)..1 << ty.bits()).contains(&integer).then_some(integer as i64);
    let hexadecimal = json.as_str().and_then(|text| text.strip_prefix("0x"));
    let pattern = match (json, hexadecimal, ty.float()) {
        (_, Some(digits), _) => u64::from_str_radix(digits, 16).ok().and_then(|bits| fitting(bits.into())),
        (Json::Bool(truth), ..) if ty == ScalarType::BOOL => Some(i64::from(*truth)),
        (Json::Number(number), _, Some(format)) => number.as_f64().map(|number| format.encode(number)),
        (Json::String(text), _, Some(format)) => text.parse().ok().map(|number| format.encode(number)),
        (Json::Number(number), _, None) => {
            let whole = number.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 2f64.powi(53));
            number.as_i128().or(whole.map(|number| number as i128)).and_then(fitting)
        }
        _ => None,
    };
    pattern.map(|pattern| ty.truncate(pattern)).ok_or_else(|| format!("{json} is not a value of type {ty}"))
}
