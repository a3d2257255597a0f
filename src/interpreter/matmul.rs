//! Multiplies `f32` matrices on the host's floats, which is far faster than going through the semantics
//! and gives the same bits. Without it, no fault in a real cube kernel could be replayed in time.

use super::{
    concrete::{Cell, Concrete},
    fault::Stop,
    lane::Activation,
    machine::Budget,
};
use crate::ir::{FloatFormat, Op};

/// The products that take as long as one step.
const PRODUCTS_PER_STEP: u64 = 64;

/// The result of the matmul `op` in row-major order, as far as it is plain. An element is `None` if poison, a NaN or
/// doubt about rounding has a part in it. The list is empty for other types and ranks.
pub fn plain_elements(
    d: Concrete,
    activation: &Activation,
    op: &Op,
    budget: &mut Budget,
) -> Result<Vec<Option<Cell>>, Stop> {
    let types = &activation.function.values;
    let result = &types[op.results[0]];
    let (&[_, depth], &[_, columns], Some(FloatFormat::F32), false) =
        (types[op.operands[0]].shape(), result.shape(), result.element().float(), d.loose)
    else {
        return Ok(Vec::new());
    };
    let (depth, columns) = (depth as usize, columns as usize);
    let [left, right, start] = [0, 1, 2].map(|position| activation.get(op.operands[position]).cells());
    // A NaN spreads to just those elements that the cell has a part in.
    let number = |cell: &Cell| match cell.poison || cell.doubt().slack > 0.0 {
        true => f32::NAN,
        false => f32::from_bits(cell.pattern as u32),
    };
    let is_unwritten = |cell: &Cell| cell.doubt().unwritten;
    let factors: Vec<f32> = right.iter().map(number).collect();
    let unwritten_columns: Vec<bool> =
        (0..columns).map(|column| right[column..].iter().step_by(columns).any(is_unwritten)).collect();
    let mut elements = Vec::with_capacity(start.len());
    for (row, start) in left.chunks(depth).zip(start.chunks(columns)) {
        budget.spend(right.len() as u64 / PRODUCTS_PER_STEP)?;
        let mut sums: Vec<f32> = start.iter().map(number).collect();
        for (factor, others) in row.iter().map(number).zip(factors.chunks(columns)) {
            sums.iter_mut().zip(others).for_each(|(sum, other)| *sum += factor * other);
        }
        let unwritten_row = row.iter().any(is_unwritten);
        elements.extend(itertools::izip!(sums, start, &unwritten_columns).map(|(sum, start, &unwritten_column)| {
            let make =
                if unwritten_row || unwritten_column || is_unwritten(start) { Cell::unwritten } else { Cell::clean };
            (!sum.is_nan()).then(|| make((sum.to_bits() as i32).into()))
        }));
    }
    Ok(elements)
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use crate::{Inputs, RunOptions, frontend, interpreter::Fill, run};

    /// A leading axis of one sends the same numbers through the semantics.
    #[test]
    fn gives_what_the_semantics_gives() {
        let module = |batch: &str| {
            let [a, b, c] = ["3x5", "5x4", "3x4"].map(|shape| format!("vector<{batch}{shape}xf32>"));
            let text = format!(
                "func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
                    %r = \"tilecert.matmul\"(%a, %b, %c) : ({a}, {b}, {c}) -> {c}
                    return %r : {c}
                }}"
            );
            frontend::read(text.as_bytes(), Default::default()).unwrap()
        };
        let modules = ["", "1x"].map(module);
        for (fill, seed) in iproduct!([Fill::Counting, Fill::Random, Fill::Boundary], 0..20) {
            let options = RunOptions { inputs: Inputs { fill, seed, ..Inputs::default() }, ..RunOptions::default() };
            let [fast, slow] = modules.each_ref().map(|module| run(module, &options).unwrap().lanes.remove(0).results);
            assert_eq!(fast, slow, "{fill:?} {seed}");
        }
    }
}
