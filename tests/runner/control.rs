//! Loops, branches and calls.

use crate::{case::Case, comparison::assert_agreement};

/// A loop whose result depends on every value of the counter, on their order, and on swapping two carried values.
fn counting_loop(keyword: &str, ty: &str) -> Case {
    let body = format!(
        "%three = arith.constant 3 : {ty}
        %carried:2 = scf.for {keyword} %i = %lower to %upper step %step
            iter_args(%x = %lower, %y = %three) -> ({ty}, {ty}) : {ty} {{
            %scaled = arith.muli %x, %three : {ty}
            %mixed = arith.addi %scaled, %i : {ty}
            scf.yield %y, %mixed : {ty}, {ty}
        }}
        %r = vector.from_elements %carried#0, %carried#1 : vector<2x{ty}>"
    );
    Case::new(&format!("%lower: {ty}, %upper: {ty}, %step: {ty}"), &body, &format!("vector<2x{ty}>"))
}

#[test]
fn loops_branches_and_calls() {
    // No bound is within a step of the largest number, whether signed or unsigned, so the counter does not wrap.
    let bounds = || vec![-128, -100, -9, -8, 0, 1, 7, 100, 120];
    let steps = || vec![1, 2, 7];
    let loops = [("", "i8"), ("", "i32"), ("", "index"), ("unsigned", "i8")];
    let mut cases =
        Vec::from(loops.map(|(keyword, ty)| counting_loop(keyword, ty).leading([bounds(), bounds(), steps()])));
    cases.push(Case::of_text(
        "func.func private @f_order(%a: i32, %b: i32) -> (i32, i32) {
            %less = arith.cmpi slt, %a, %b : i32
            %low, %high = scf.if %less -> (i32, i32) {
                scf.yield %a, %b : i32, i32
            } else {
                scf.yield %b, %a : i32, i32
            }
            return %low, %high : i32, i32
        }
        func.func private @f_divide(%cell: memref<i32>, %divisor: i32) {
            %zero = arith.constant 0 : i32
            %allowed = arith.cmpi ne, %divisor, %zero : i32
            scf.if %allowed {
                %dividend = memref.load %cell[] : memref<i32>
                %quotient = arith.divui %dividend, %divisor : i32
                memref.store %quotient, %cell[] : memref<i32>
            }
            return
        }
        func.func @f(%a: i32, %b: i32) -> (i32, i32) {
            %low, %high = call @f_order(%a, %b) : (i32, i32) -> (i32, i32)
            %cell = memref.alloca() : memref<i32>
            memref.store %high, %cell[] : memref<i32>
            call @f_divide(%cell, %low) : (memref<i32>, i32) -> ()
            %r = memref.load %cell[] : memref<i32>
            return %low, %r : i32, i32
        }"
        .to_owned(),
    ));
    assert_agreement(cases);
}
