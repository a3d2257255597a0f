//! The domain of numbers. Each carries a note of how far another correct run might differ from it, so that a
//! difference which the semantics allows is never reported as a miscompilation.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{
    ir::{FastMath, FloatFormat, FloatOp, ScalarType},
    semantics::{Bitwise, Domain, Element, Primitive, floor_div, wrap},
};

/// Why a value might be another in an equally correct run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Doubt {
    /// It depends on bytes that nothing has written.
    pub unwritten: bool,
    /// A bound on how far rounding may move it, read as a float; infinite if there is none. Any positive slack also
    /// leaves open the sign of a zero and the bits of a NaN.
    pub slack: f32,
}

/// The slack of a value whose number is certain but whose bits are not.
const BITS_ONLY: f32 = f32::MIN_POSITIVE;

/// Bytes that are an unlikely but finite number at every width.
const LEFTOVER: i64 = 0x5b5b_5b5b_5b5b_5b5b;

impl Doubt {
    pub fn is_none(self) -> bool {
        !self.unwritten && self.slack == 0.0
    }

    /// The doubt in something that is computed from the bits of two values.
    pub fn taint(self, other: Self) -> Self {
        let slack = if self.slack + other.slack > 0.0 { f32::INFINITY } else { 0.0 };
        Self { unwritten: self.unwritten | other.unwritten, slack }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub value: i128,
    pub doubt: Doubt,
}

#[derive(Clone, Copy, Debug)]
pub struct Truth {
    pub holds: bool,
    pub doubt: Doubt,
}

/// An [`Element`] at rest, in half the space.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    pub pattern: i64,
    pub poison: bool,
    unwritten: bool,
    slack: f32,
}

impl Cell {
    pub fn clean(pattern: i64) -> Self {
        Self { pattern, ..Self::default() }
    }

    pub fn unwritten(pattern: i64) -> Self {
        Self { pattern, unwritten: true, ..Self::default() }
    }

    pub fn doubt(self) -> Doubt {
        Doubt { unwritten: self.unwritten, slack: self.slack }
    }

    /// Whether two lanes that hold these agree.
    pub fn agrees_with(self, other: Self) -> bool {
        self.poison == other.poison && (self.poison || self.pattern == other.pattern)
    }
}

impl From<Cell> for Element<Concrete> {
    fn from(cell: Cell) -> Self {
        let poison_doubt = if cell.poison { cell.doubt() } else { Doubt::default() };
        Self {
            value: Number { value: cell.pattern.into(), doubt: cell.doubt() },
            poison: Truth { holds: cell.poison, doubt: poison_doubt },
        }
    }
}

impl From<Element<Concrete>> for Cell {
    fn from(Element { value, poison }: Element<Concrete>) -> Self {
        let doubt = match poison.doubt {
            doubt if poison.holds => doubt,
            doubt if doubt.is_none() => value.doubt,
            doubt => doubt.taint(value.doubt),
        };
        Self { pattern: value.value as i64, poison: poison.holds, unwritten: doubt.unwritten, slack: doubt.slack }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Concrete {
    /// Whether float arithmetic may be regrouped or otherwise rounded differently.
    pub loose: bool,
}

fn combine(a: Number, b: Number, value: i128) -> Number {
    Number { value, doubt: a.doubt.taint(b.doubt) }
}

impl Domain for Concrete {
    type Int = Number;
    type Bool = Truth;

    fn int(&self, value: i128) -> Number {
        Number { value, doubt: Doubt::default() }
    }

    fn truth(&self, holds: bool) -> Truth {
        Truth { holds, doubt: Doubt::default() }
    }

    fn known(&self, condition: Truth) -> Option<bool> {
        Some(condition.holds)
    }

    fn add(&self, a: Number, b: Number) -> Number {
        combine(a, b, a.value.saturating_add(b.value))
    }

    fn sub(&self, a: Number, b: Number) -> Number {
        combine(a, b, a.value.saturating_sub(b.value))
    }

    // Only a product that is about to be compared with a far smaller limit can saturate.
    fn mul(&self, a: Number, b: Number) -> Number {
        combine(a, b, a.value.saturating_mul(b.value))
    }

    fn floor_div(&self, a: Number, b: Number) -> Number {
        combine(a, b, floor_div(a.value, b.value))
    }

    fn wrap(&self, a: Number, bits: u32) -> Number {
        let value = wrap(a.value, bits);
        if value == a.value { a } else { combine(a, a, value) }
    }

    fn min(&self, a: Number, b: Number) -> Number {
        combine(a, b, a.value.min(b.value))
    }

    fn max(&self, a: Number, b: Number) -> Number {
        combine(a, b, a.value.max(b.value))
    }

    fn bitwise(&self, op: Bitwise, a: Number, b: Number) -> Number {
        combine(a, b, op.apply(a.value, b.value))
    }

    fn primitive(&self, primitive: Primitive, arguments: &[Number]) -> Number {
        let values: SmallVec<[i128; 3]> = arguments.iter().map(|argument| argument.value).collect();
        let value = primitive.evaluate(&values);
        let mut slack = 0.0;
        if arguments.iter().any(|argument| argument.doubt.slack > 0.0) {
            slack += inherited_slack(primitive, arguments, value);
        }
        if let Some(format) = primitive.result_format() {
            slack += self.own_slack(primitive, format, &values, format.decode(value as i64));
        }
        let slack = if slack > 0.0 { (slack as f32).next_up().max(BITS_ONLY) } else { 0.0 };
        Number { value, doubt: Doubt { unwritten: arguments.iter().any(|argument| argument.doubt.unwritten), slack } }
    }

    fn lookup(&self, table: &Arc<[i64]>, position: Number) -> Number {
        combine(position, position, table[position.value.clamp(0, table.len() as i128 - 1) as usize].into())
    }

    fn select(&self, condition: Truth, then: Number, otherwise: Number) -> Number {
        let chosen = if condition.holds { then } else { otherwise };
        if condition.doubt.is_none() { chosen } else { Number { doubt: chosen.doubt.taint(condition.doubt), ..chosen } }
    }

    fn arbitrary(&self, ty: ScalarType) -> Element<Self> {
        Cell::unwritten(ty.truncate(LEFTOVER)).into()
    }

    fn less_equal(&self, a: Number, b: Number) -> Truth {
        Truth { holds: a.value <= b.value, doubt: a.doubt.taint(b.doubt) }
    }

    fn equal(&self, a: Number, b: Number) -> Truth {
        Truth { holds: a.value == b.value, doubt: a.doubt.taint(b.doubt) }
    }

    fn not(&self, a: Truth) -> Truth {
        Truth { holds: !a.holds, ..a }
    }

    fn and(&self, a: Truth, b: Truth) -> Truth {
        let settles = |side: &Truth| !side.holds && side.doubt.is_none();
        [a, b].into_iter().find(settles).unwrap_or(Truth { holds: a.holds && b.holds, doubt: a.doubt.taint(b.doubt) })
    }
}

impl Concrete {
    /// The freedom that the op itself has in giving `result`.
    fn own_slack(self, primitive: Primitive, format: FloatFormat, arguments: &[i128], result: f64) -> f64 {
        use FloatOp::*;
        let Primitive::Float(op, _, flags) = primitive else {
            return if result.is_nan() { BITS_ONLY.into() } else { 0.0 };
        };
        let [a, b] = [0, arguments.len() - 1].map(|position| format.decode(arguments[position] as i64));
        let rounds = match op {
            Neg | Abs | CopySign => return 0.0,
            _ if flags.contains(FastMath::AFN) && !matches!(op, Add | Sub | Mul) => return f64::INFINITY,
            MinNum | MaxNum if a == 0.0 && b == 0.0 && arguments[0] != arguments[1] => return BITS_ONLY.into(),
            _ if !self.loose => false,
            Add => result - a != b || result - b != a,
            Sub => a - result != b || result + b != a,
            Mul => a.mul_add(b, -result) != 0.0,
            Div => result.mul_add(b, -a) != 0.0,
            Minimum | Maximum | MinNum | MaxNum | Ceil | Floor | Round | RoundEven | Trunc | Rem => false,
            _ => true,
        };
        if rounds && a.is_finite() && b.is_finite() {
            // An overflow or an underflow may not happen in another order, so neither has a bound.
            let smallest = format.decode(1 << (format.precision() - 1));
            let bounded = result.is_finite() && result.abs() >= smallest;
            if bounded { result.abs() / (1u64 << (format.precision() - 1)) as f64 } else { f64::INFINITY }
        } else if result.is_nan() || (self.loose && result == 0.0) {
            BITS_ONLY.into()
        } else {
            0.0
        }
    }
}

/// How far `result` may move when each argument moves within its slack. A function that is monotonic in each
/// argument is furthest at a corner; any other gets no bound.
fn inherited_slack(primitive: Primitive, arguments: &[Number], result: i128) -> f64 {
    use FloatOp::*;
    let Some(format) = primitive.argument_format() else { return f64::INFINITY };
    let number = |k: usize| format.decode(arguments[k].value as i64);
    // Doubled, so that rounding a corner to the format cannot pull it inside the slack.
    let reach = |k: usize| 2.0 * f64::from(arguments[k].doubt.slack);
    let monotonic = match primitive {
        Primitive::Float(Div, ..) => number(1).abs() > reach(1),
        Primitive::Float(op, ..) => !matches!(op, Rem | CopySign | Pow | Sin | Cos | Tan | Atan2 | Cosh),
        Primitive::Equal(_) => (number(0) - number(1)).abs() > reach(0) + reach(1),
        _ => true,
    };
    if !monotonic || (0..arguments.len()).any(|k| reach(k).is_infinite()) {
        return f64::INFINITY;
    }
    let distance = |corner: u32| {
        let moved = |k: usize| match reach(k) {
            0.0 => arguments[k].value,
            reach => format.encode(number(k) + if corner >> k & 1 == 0 { -reach } else { reach }).into(),
        };
        let other = primitive.evaluate(&(0..arguments.len()).map(moved).collect::<SmallVec<[i128; 3]>>());
        let gap = primitive.result_format().map(|to| (to.decode(other as i64) - to.decode(result as i64)).abs());
        if other == result { 0.0 } else { gap.filter(|gap| !gap.is_nan()).unwrap_or(f64::INFINITY) }
    };
    let furthest = || (0..1 << arguments.len()).map(distance).fold(0.0, f64::max);
    match primitive {
        // Without the doubling, which would compound along a sum.
        Primitive::Float(Add | Sub, ..) => (reach(0) + reach(1)) / 2.0,
        _ if primitive.result_format().is_some() => furthest().max(BITS_ONLY.into()),
        _ => furthest(),
    }
}
