//! Seeded operands, as sign-extended bit patterns.

use fastrand::Rng;
use itertools::Itertools;
use tilecert::ir::{FloatFormat, ScalarType};

const SEED: u64 = 22;
const RANDOM_ROWS: usize = 60;

pub const INTEGERS: [ScalarType; 6] = {
    use ScalarType::*;
    [Int(1), Int(5), Int(8), Int(32), Int(64), Index]
};
pub const FLOATS: [ScalarType; 4] = {
    use {FloatFormat::*, ScalarType::Float};
    [Float(F16), Float(Bf16), Float(F32), Float(F64)]
};

/// Random rows for elements of these types, and for up to two elements every combination of boundary values.
pub fn rows(elements: &[ScalarType]) -> Vec<Vec<i64>> {
    let mut rng = Rng::with_seed(SEED);
    let mut rows = Vec::new();
    if elements.len() <= 2 {
        rows.extend(elements.iter().map(|&ty| boundary(ty)).multi_cartesian_product());
    }
    for number in 0..RANDOM_ROWS {
        // Were every row to hold boundary values, nearly every float reduction would give NaN.
        let kinds = number % 3 + 1;
        let mut element = |&ty| [moderate, any_bits, any_boundary][rng.usize(..kinds)](ty, &mut rng);
        rows.push(elements.iter().map(&mut element).collect());
    }
    rows.into_iter().unique().collect()
}

pub fn lowest(ty: ScalarType) -> i64 {
    -1 << (ty.bits() - 1)
}

fn boundary(ty: ScalarType) -> Vec<i64> {
    let (sign, bits) = (lowest(ty), i64::from(ty.bits()));
    let patterns = match ty.float() {
        Some(format) => {
            let (infinity, smallest_normal) = (format.encode(f64::INFINITY), 1 << (format.precision() - 1));
            let numbers = [0.0, 0.5, 1.0, 1.5, 2.5, 128.0, 2f64.powi(31), 2f64.powi(63), f64::NAN];
            let edges = [1, smallest_normal, format.encode(0.5) - 1, infinity - 1, infinity, infinity + 1];
            let magnitudes = numbers.map(|number| format.encode(number)).into_iter().chain(edges);
            magnitudes.flat_map(|pattern| [pattern, pattern | sign]).collect()
        }
        // The last lies just past a tie of `f32`, which rounding in two steps gets wrong.
        None => vec![0, 1, 2, 3, 7, -1, -2, -7, bits - 1, bits, sign, sign + 1, !sign, (1 << 60) + (1 << 36) + 1],
    };
    patterns.into_iter().map(|pattern| ty.truncate(pattern)).unique().collect()
}

fn moderate(ty: ScalarType, rng: &mut Rng) -> i64 {
    match ty.float() {
        Some(format) => format.encode((rng.f64() - 0.5) * f64::from(1 << rng.u32(..5))),
        None => ty.truncate(rng.i64(-100..=100)),
    }
}

fn any_bits(ty: ScalarType, rng: &mut Rng) -> i64 {
    ty.truncate(rng.i64(..))
}

fn any_boundary(ty: ScalarType, rng: &mut Rng) -> i64 {
    rng.choice(boundary(ty)).unwrap()
}
