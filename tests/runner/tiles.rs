//! The ops of the `vector` dialect that touch no memory.

use itertools::iproduct;
use strum::IntoEnumIterator;
use tilecert::ir::{Combiner, FastMath, ScalarType};

use crate::{
    case::Case,
    comparison::assert_agreement,
    operands::{FLOATS, INTEGERS},
    scalars::has_one_extremum,
};

/// An op on `%a`, whose text ends with its type and `to` that of the result.
fn conversion(op: &str, from: &str, to: &str) -> Case {
    Case::new(&format!("%a: {from}"), &format!("%r = vector.{op} : {from} to {to}"), to)
}

#[test]
fn rearrangements() {
    let slice = |offsets, sizes, strides| {
        format!("extract_strided_slice %a {{offsets = [{offsets}], sizes = [{sizes}], strides = [{strides}]}}")
    };
    let cube = "vector<2x3x4xf32>";
    assert_agreement([
        conversion("broadcast %a", "f32", "vector<2x3xf32>"),
        conversion("broadcast %a", "i8", "vector<i8>"),
        conversion("broadcast %a", "vector<i8>", "vector<3xi8>"),
        conversion("broadcast %a", "vector<3xi1>", "vector<2x3xi1>"),
        conversion("broadcast %a", "vector<3x1xi64>", "vector<2x3x2xi64>"),
        conversion("broadcast %a", "vector<2x1x2xindex>", "vector<2x3x2xindex>"),
        conversion("shape_cast %a", cube, "vector<24xf32>"),
        conversion("shape_cast %a", cube, "vector<4x6xf32>"),
        conversion("shape_cast %a", "vector<6xi8>", "vector<3x1x2xi8>"),
        conversion("shape_cast %a", "vector<1x1xi8>", "vector<i8>"),
        conversion("transpose %a, [1, 0]", "vector<2x3xf64>", "vector<3x2xf64>"),
        conversion("transpose %a, [2, 0, 1]", cube, "vector<4x2x3xf32>"),
        conversion("transpose %a, [1, 2, 0]", cube, "vector<3x4x2xf32>"),
        conversion(&slice("2", "3", "1"), "vector<7xi8>", "vector<3xi8>"),
        conversion(&slice("1, 1", "1, 2", "1, 1"), cube, "vector<1x2x4xf32>"),
        conversion(&slice("0, 2, 1", "2, 1, 3", "1, 1, 1"), cube, "vector<2x1x3xf32>"),
    ]);
}

#[test]
fn extractions_and_insertions() {
    let cube = "vector<2x3x4xi32>";
    let mut cases = Vec::new();
    let parts = [
        ("", "i32", "vector<i32>"),
        ("%j", "i32", "vector<4xi32>"),
        ("1", "vector<3x4xi32>", cube),
        ("1, 2", "vector<4xi32>", cube),
        ("0, 2, 1", "i32", cube),
        ("1, 0, %j", "i32", cube),
    ];
    for (position, part, whole) in parts {
        let parameters = format!("%j: index, %a: {whole}, %b: {part}");
        let extract = format!("%r = vector.extract %a[{position}] : {part} from {whole}");
        let insert = format!("%r = vector.insert %b, %a[{position}] : {part} into {whole}");
        cases.push(Case::new(&parameters, &extract, part).leading([0..=3]));
        cases.push(Case::new(&parameters, &insert, whole).leading([0..=3]));
    }
    for (offsets, strides, part) in [("1, 2, 1", "1", "2"), ("1, 1, 2", "1, 1", "2x2"), ("0, 1, 0", "1, 1, 1", "2x1x3")]
    {
        let (part, attributes) =
            (format!("vector<{part}xi32>"), format!("offsets = [{offsets}], strides = [{strides}]"));
        let body = format!("%r = vector.insert_strided_slice %b, %a {{{attributes}}} : {part} into {cube}");
        cases.push(Case::new(&format!("%a: {cube}, %b: {part}"), &body, cube));
    }
    assert_agreement(cases);
}

#[test]
fn constructions() {
    let shuffle = |mask, a, b, result| {
        let (a, b) = (format!("vector<{a}>"), format!("vector<{b}>"));
        let body = format!("%r = vector.shuffle %a, %b [{mask}] : {a}, {b}");
        Case::new(&format!("%a: {a}, %b: {b}"), &body, &format!("vector<{result}>"))
    };
    let nullary = |op, ty| Case::new("%unused: i1", &format!("%r = {op} : {ty}"), ty);
    let mask = |bounds, ty| {
        Case::new("%i: index, %j: index", &format!("%r = vector.create_mask {bounds} : {ty}"), ty)
            .leading([-2..7, -2..7])
    };
    let reversed = "%e:4 = vector.to_elements %a : vector<2x2xf32>
        %r = vector.from_elements %e#3, %e#2, %e#0 : vector<3x1xf32>";
    assert_agreement([
        shuffle("4, 0, 2, 2, 3", "3xi8", "2xi8", "5xi8"),
        shuffle("2, 0", "2x3xf32", "1x3xf32", "2x3xf32"),
        shuffle("1, 0", "i64", "i64", "2xi64"),
        shuffle("1, -1, 2", "2xi8", "2xi8", "3xi8").with_poison(),
        nullary("vector.step", "vector<5xindex>"),
        nullary("vector.constant_mask [1]", "vector<i1>"),
        nullary("vector.constant_mask [3]", "vector<5xi1>"),
        nullary("vector.constant_mask [2, 1]", "vector<3x2xi1>"),
        nullary("vector.constant_mask [0, 0]", "vector<3x2xi1>"),
        nullary("arith.constant dense<[[0.1, -0.0], [1.0e-45, 0xFFC00001]]>", "vector<2x2xf32>"),
        nullary("arith.constant dense<[0.1, 65519.0, 65520.0, 3.0e-8]>", "vector<4xf16>"),
        nullary("arith.constant dense<\"0x0100FEFF\">", "vector<2xi16>"),
        mask("%i", "vector<i1>"),
        mask("%i", "vector<5xi1>"),
        mask("%i, %j", "vector<3x4xi1>"),
        mask("%j, %i, %j", "vector<2x3x2xi1>"),
        Case::new("%a: vector<2x2xf32>", reversed, "vector<3x1xf32>"),
    ]);
}

#[test]
fn elementwise_ops() {
    let tile = "vector<2x3xf32>";
    let parameters = format!("%choice: i1, %a: {tile}, %b: {tile}, %c: {tile}");
    let by_element = format!(
        "%less = arith.cmpf olt, %a, %b : {tile}
        %r = arith.select %less, %b, %c : vector<2x3xi1>, {tile}"
    );
    assert_agreement([
        Case::new(&parameters, &format!("%r = vector.fma %a, %b, %c : {tile}"), tile).with_any_nan(),
        Case::new(&parameters, &format!("%r = arith.subf %a, %b : {tile}"), tile).with_any_nan(),
        Case::new(&parameters, &format!("%r = arith.select %choice, %a, %b : {tile}"), tile),
        Case::new(&parameters, &by_element, tile),
    ]);
}

fn reduction(kind: Combiner, ty: ScalarType, source: &str, op: &str, result: &str) -> Case {
    let case = Case::new(&format!("%a: {source}, %accumulator: {result}"), &format!("%r = vector.{op}"), result);
    let is_open = matches!(kind, Combiner::MinNumF | Combiner::MaxNumF);
    case.only(|row| !is_open || has_one_extremum(ty, row)).with_any_nan()
}

fn kinds(types: Vec<ScalarType>) -> impl Iterator<Item = (Combiner, ScalarType)> {
    iproduct!(Combiner::iter(), types).filter(|&(kind, ty)| kind.scalar_op(ty, FastMath::empty()).is_some())
}

#[test]
fn reductions() {
    let cases = iproduct!(kinds([&INTEGERS[..], &FLOATS].concat()), ["", ", %accumulator"]);
    assert_agreement(cases.map(|((kind, ty), accumulator)| {
        let source = format!("vector<5x{ty}>");
        let op = format!("reduction <{kind}>, %a{accumulator} : {source} into {ty}");
        reduction(kind, ty, &source, &op, &ty.to_string())
    }));
}

#[test]
fn reductions_along_axes() {
    let axes = [("1", Some("2x2")), ("0, 2", Some("3")), ("0, 1, 2", None)];
    let cases = iproduct!(kinds(vec![ScalarType::Int(32), FLOATS[2]]), axes);
    assert_agreement(cases.map(|((kind, ty), (axes, kept))| {
        let source = format!("vector<2x3x2x{ty}>");
        let result = kept.map_or(ty.to_string(), |kept| format!("vector<{kept}x{ty}>"));
        let op = format!("multi_reduction <{kind}>, %a, %accumulator [{axes}] : {source} to {result}");
        reduction(kind, ty, &source, &op, &result)
    }));
}
