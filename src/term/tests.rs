//! Every rewrite must keep the value: an expression is built as a term and computed on numbers, and both must agree.

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use strum::IntoEnumIterator;

use super::{Laws, Slot, Term, TermMap, Terms};
use crate::{
    interpreter::concrete::Concrete,
    ir::{Cast, FastMath, FloatFormat, FloatOp, FloatPredicate, IntFlags, IntOp, IntPredicate, ScalarOp, ScalarType},
    limits::Deadline,
    semantics::{Bitwise, Domain, Element, Primitive, scalar},
};

/// The extents of the variables of an [`Expression`].
pub const EXTENTS: [i128; 3] = [32, 4, 12];

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

/// Index arithmetic of the kind that lanes and tiles give rise to.
#[derive(Clone, Debug)]
pub enum Expression {
    Number(i128),
    Var(usize),
    Scale(i128, Box<Self>),
    Divide(Box<Self>, i128),
    Modulo(Box<Self>, i128),
    Wrap(Box<Self>, u32),
    Table(Vec<i64>, Box<Self>),
    Binary(u8, Box<(Self, Self)>),
    Select(Box<(Condition, Self, Self)>),
}

#[derive(Clone, Debug)]
pub enum Condition {
    LessEqual(Expression, Expression),
    Equal(Expression, Expression),
    Not(Box<Self>),
    And(Box<(Self, Self)>),
}

pub fn expression() -> BoxedStrategy<Expression> {
    use Expression::*;
    let factor = || select(vec![-8, -4, -3, -1, 1, 2, 3, 4, 6, 8, 16, 32, 128]);
    let leaf = prop_oneof![1 => (-9i128..40).prop_map(Number), 3 => (0..EXTENTS.len()).prop_map(Var)];
    leaf.prop_recursive(5, 24, 2, move |inner| {
        let boxed = || inner.clone().prop_map(Box::new);
        prop_oneof![
            3 => (factor(), boxed()).prop_map(|(factor, x)| Scale(factor, x)),
            3 => (boxed(), factor()).prop_map(|(x, divisor)| Divide(x, divisor)),
            3 => (boxed(), factor()).prop_map(|(x, divisor)| Modulo(x, divisor)),
            1 => (boxed(), 1u32..9).prop_map(|(x, bits)| Wrap(x, bits)),
            1 => (prop::collection::vec(-2i64..3, 1..5), boxed()).prop_map(|(table, x)| Table(table, x)),
            9 => (0u8..16, inner.clone(), inner.clone()).prop_map(|(op, a, b)| Binary(op, Box::new((a, b)))),
            1 => (condition(inner.clone(), 0), inner.clone(), inner.clone()).prop_map(|parts| Select(Box::new(parts))),
        ]
    })
    .boxed()
}

pub fn condition(operand: BoxedStrategy<Expression>, depth: u32) -> impl Strategy<Value = Condition> {
    let comparison = (any::<bool>(), operand.clone(), operand)
        .prop_map(|(is_equal, a, b)| if is_equal { Condition::Equal(a, b) } else { Condition::LessEqual(a, b) });
    comparison.prop_recursive(depth, 8, 2, |inner| {
        prop_oneof![
            1 => inner.clone().prop_map(|x| Condition::Not(Box::new(x))),
            2 => (inner.clone(), inner).prop_map(|parts| Condition::And(Box::new(parts))),
        ]
    })
}

impl Expression {
    pub fn compute<D: Domain>(&self, d: &D, vars: &[D::Int]) -> D::Int {
        match self {
            Self::Number(value) => d.int(*value),
            Self::Var(k) => vars[*k],
            Self::Scale(factor, x) => d.mul(d.int(*factor), x.compute(d, vars)),
            Self::Divide(x, divisor) => d.floor_div(x.compute(d, vars), d.int(*divisor)),
            Self::Modulo(x, divisor) => d.modulo(x.compute(d, vars), d.int(*divisor)),
            Self::Wrap(x, bits) => d.wrap(x.compute(d, vars), *bits),
            Self::Table(table, x) => d.lookup(&table[..].into(), x.compute(d, vars)),
            Self::Select(parts) => {
                d.select(parts.0.compute(d, vars), parts.1.compute(d, vars), parts.2.compute(d, vars))
            }
            Self::Binary(op, sides) => {
                let (a, b) = (sides.0.compute(d, vars), sides.1.compute(d, vars));
                match op {
                    0 => d.mul(d.wrap(a, 12), d.wrap(b, 12)),
                    1 => d.floor_div(a, b),
                    2 => d.min(a, b),
                    3 => d.max(a, b),
                    4 => d.bitwise(Bitwise::And, a, b),
                    5 => d.bitwise(Bitwise::Or, a, b),
                    6 => d.bitwise(Bitwise::Xor, a, b),
                    7..10 => d.sub(a, b),
                    _ => d.add(a, b),
                }
            }
        }
    }
}

impl Condition {
    pub fn compute<D: Domain>(&self, d: &D, vars: &[D::Int]) -> D::Bool {
        match self {
            Self::LessEqual(a, b) => d.less_equal(a.compute(d, vars), b.compute(d, vars)),
            Self::Equal(a, b) => d.equal(a.compute(d, vars), b.compute(d, vars)),
            Self::Not(x) => d.not(x.compute(d, vars)),
            Self::And(parts) => d.and(parts.0.compute(d, vars), parts.1.compute(d, vars)),
        }
    }
}

/// A small limit, so that sums which are too long to merge come up too.
pub fn arena() -> (Terms, Vec<Term>) {
    let terms = Terms::new(Laws { flatten_limit: 4, ..Laws::default() }, Deadline::default());
    let vars = EXTENTS.iter().enumerate().map(|(k, &extent)| terms.var(Slot::Axis(k), extent)).collect();
    (terms, vars)
}

pub fn point() -> impl Strategy<Value = [i128; 3]> {
    EXTENTS.map(|extent| prop_oneof![1 => Just(0), 1 => Just(extent - 1), 3 => 0..extent])
}

fn value_at(terms: &Terms, term: Term, vars: &[Term], values: &[i128]) -> i128 {
    let mut known: TermMap<i128> = vars.iter().copied().zip(values.iter().copied()).collect();
    terms.evaluate(term, &|_, _| unreachable!("every leaf is known"), &mut known)
}

/// An op, the type of its operands, the type of its result and its arity.
fn scalar_op() -> impl Strategy<Value = (ScalarOp, ScalarType, ScalarType, usize)> {
    use ScalarType::{Float, Int};
    let (none, fast) = (IntFlags::default(), FastMath::empty());
    let mut ops = Vec::new();
    for ty in [1, 3, 8, 32, 64].map(Int) {
        for flags in
            [none, IntFlags { no_signed_wrap: true, exact: true, ..none }, IntFlags { no_unsigned_wrap: true, ..none }]
        {
            ops.extend(IntOp::iter().map(|op| (ScalarOp::Int(op, flags), ty, ty, op.arity())));
            ops.push((ScalarOp::Cast(Cast::Truncate, flags, fast), Int(64), ty, 1));
        }
        ops.extend(IntPredicate::iter().map(|predicate| (ScalarOp::CompareInt(predicate), ty, Int(1), 2)));
        for (cast, from, to) in [
            (Cast::ExtendUnsigned, ty, Int(64)),
            (Cast::UnsignedToFloat, ty, Float(FloatFormat::F32)),
            (Cast::FloatToSigned, Float(FloatFormat::F16), ty),
            (Cast::FloatToUnsigned, Float(FloatFormat::F16), ty),
        ] {
            ops.push((ScalarOp::Cast(cast, none, fast), from, to, 1));
        }
    }
    let half = Float(FloatFormat::F16);
    ops.extend(FloatOp::iter().map(|op| (ScalarOp::Float(op, FastMath::NNAN), half, half, op.arity())));
    ops.extend(FloatPredicate::iter().map(|predicate| (ScalarOp::CompareFloat(predicate, fast), half, Int(1), 2)));
    select(ops)
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn index_arithmetic_keeps_its_value_and_stays_in_its_range(x in expression(), points in [point(), point(), point()]) {
        let ((terms, vars), numbers) = (arena(), Concrete::default());
        let term = x.compute(&terms, &vars);
        for values in points {
            let expected = x.compute(&numbers, &values.map(|value| numbers.int(value))).value;
            prop_assert_eq!(value_at(&terms, term, &vars, &values), expected);
            prop_assert!((terms.range(term).least..=terms.range(term).greatest).contains(&expected));
            let pairs: Vec<_> = vars.iter().copied().zip(values.map(|value| terms.int(value))).collect();
            prop_assert_eq!(terms.constant(terms.substitute(term, &pairs)), Some(expected));
        }
    }

    #[test]
    fn conditions_keep_their_truth(x in condition(expression(), 2), points in [point(), point(), point()]) {
        let ((terms, vars), numbers) = (arena(), Concrete::default());
        let term = x.compute(&terms, &vars);
        for values in points {
            let expected = x.compute(&numbers, &values.map(|value| numbers.int(value))).holds;
            prop_assert_eq!(value_at(&terms, term, &vars, &values) == 1, expected);
        }
    }

    #[test]
    fn scalar_ops_on_terms_give_what_the_interpreter_does(
        (op, from, to, arity) in scalar_op(),
        operands in prop::array::uniform3((prop_oneof![any::<i64>(), -3i64..70, select(vec![i64::MIN, i64::MAX, 1 << 31, 1 << 7])], any::<bool>())),
    ) {
        let (terms, numbers) = (Terms::new(Laws::default(), Deadline::default()), Concrete::default());
        let values: Vec<i128> = operands[..arity].iter().map(|&(value, _)| from.truncate(value).into()).collect();
        let unknowns: Vec<_> = values.iter().map(|_| terms.apply(terms.symbol(super::Range::signed(from.bits())), &[])).collect();
        let symbolic: Vec<_> = (0..arity).map(|k| terms.clean(if operands[k].1 { terms.int(values[k]) } else { unknowns[k] })).collect();
        let concrete: Vec<_> = values.iter().map(|&value| numbers.clean(numbers.int(value))).collect();
        let Element { value, poison } = scalar::apply(&terms, op, from, to, &symbolic);
        let expected = scalar::apply(&numbers, op, from, to, &concrete);
        prop_assert!(terms.status().is_ok());
        prop_assert_eq!(value_at(&terms, poison, &unknowns, &values) == 1, expected.poison.holds);
        prop_assert!(expected.poison.holds || value_at(&terms, value, &unknowns, &values) == expected.value.value);
    }
}

#[test]
fn digits_that_are_split_and_joined_cancel() {
    let (terms, vars) = arena();
    let digits = terms.delinearize(vars[0], &[2, 4, 4]);
    assert_eq!(terms.linearize(&digits, &[2, 4, 4]), vars[0]);
    assert_eq!(digits.iter().map(|&digit| terms.range(digit).greatest).collect::<Vec<_>>(), [1, 3, 3]);
    assert_ne!(terms.linearize(&digits, &[4, 2, 4]), vars[0]);
}

#[test]
fn float_identities_hold_for_every_half() {
    let half = FloatFormat::F16;
    let terms = Terms::new(Laws { nans_alike: true, ..Laws::default() }, Deadline::default());
    let x = terms.apply(terms.symbol(super::Range::signed(16)), &[]);
    let constants =
        [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN].map(|c| terms.number(half.encode(c)));
    let mut dropped = 0;
    for (op, other) in
        itertools::iproduct!(FloatOp::iter().filter(|op| op.arity() == 2), constants.into_iter().chain([x]))
    {
        let primitive = Primitive::Float(op, half, FastMath::empty());
        for operands in
            [[x, other], [other, x]].into_iter().filter(|operands| terms.primitive(primitive, operands) == x)
        {
            dropped += 1;
            for pattern in i16::MIN..=i16::MAX {
                let result =
                    primitive.evaluate(&operands.map(|operand| terms.constant(operand).unwrap_or(pattern.into())));
                let canonical = |pattern: i64| half.encode(half.decode(pattern));
                assert_eq!(canonical(result as i64), canonical(pattern.into()), "{op} on {pattern:#x}");
            }
        }
    }
    assert_eq!(dropped, 22);
}
