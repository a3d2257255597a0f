//! Loads, stores, transfers and views.

use std::ops::Range;

use crate::{case::Case, comparison::assert_agreement};

const BUFFER: &str = "memref<4x5xi32>";
const CONTENTS: &str = "vector<4x5xi32>";

/// Runs `body` on `%A`, a 4x5 buffer, at each `%i` and `%j`. The results are its `%r` and the final contents of `%A`.
fn on_buffer(parameters: &str, body: &str, result: &str, positions: [Range<i64>; 2]) -> Case {
    Case::of_text(format!(
        "func.func @f(%i: index, %j: index, %old: {CONTENTS}, %pad: i32{parameters}) -> ({result}, {CONTENTS}) {{
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %A = memref.alloca() : {BUFFER}
            vector.transfer_write %old, %A[%c0, %c0] {{in_bounds = [true, true]}} : {CONTENTS}, {BUFFER}
            {body}
            %new = vector.transfer_read %A[%c0, %c0], %pad {{in_bounds = [true, true]}} : {BUFFER}, {CONTENTS}
            return %r, %new : {result}, {CONTENTS}
        }}"
    ))
    .leading(positions)
}

/// A transfer at `%A[%i, %j]` and the indices at which it is defined.
struct Transfer {
    shape: &'static str,
    mask: &'static str,
    map: &'static str,
    in_bounds: &'static str,
    positions: [Range<i64>; 2],
}

impl Transfer {
    /// A read and, unless it repeats elements, a write; each with and without a mask.
    fn cases(&self) -> Vec<Case> {
        let Self { shape, mask, map, in_bounds, positions } = self;
        let tile = format!("vector<{shape}i32>");
        let parameters = format!(", %value: {tile}, %mask: vector<{mask}i1>");
        let attributes = format!("{{in_bounds = [{in_bounds}], permutation_map = affine_map<(i, j) -> ({map})>}}");
        let mut cases = Vec::new();
        for mask in if shape.is_empty() { &[""][..] } else { &["", ", %mask"] } {
            let mut body = format!("%r = vector.transfer_read %A[%i, %j], %pad{mask} {attributes} : {BUFFER}, {tile}");
            if !map.contains('0') {
                body += &format!("\nvector.transfer_write %value, %A[%i, %j]{mask} {attributes} : {tile}, {BUFFER}");
            }
            cases.push(on_buffer(&parameters, &body, &tile, positions.clone()));
        }
        cases
    }
}

#[test]
fn transfers() {
    let transfer = |shape, mask, map, in_bounds, positions| Transfer { shape, mask, map, in_bounds, positions };
    let transfers = [
        transfer("", "", "", "", [0..4, 0..5]),
        transfer("3x", "3x", "j", "true", [0..4, 0..3]),
        transfer("3x", "3x", "j", "false", [0..4, 0..7]),
        transfer("3x", "3x", "i", "true", [0..2, 0..5]),
        transfer("3x", "3x", "i", "false", [0..6, 0..5]),
        transfer("2x3x", "2x3x", "i, j", "true, true", [0..3, 0..3]),
        transfer("2x3x", "2x3x", "i, j", "true, false", [0..3, 0..7]),
        transfer("2x3x", "2x3x", "i, j", "false, false", [0..6, 0..7]),
        transfer("2x3x", "3x2x", "j, i", "true, true", [0..2, 0..4]),
        transfer("2x3x", "3x2x", "j, i", "false, false", [0..6, 0..7]),
        transfer("2x3x", "3x", "0, j", "true, false", [0..4, 0..7]),
        transfer("2x3x", "2x", "i, 0", "false, true", [0..6, 0..5]),
        transfer("2x2x3x", "3x2x", "j, 0, i", "false, true, false", [0..6, 0..7]),
    ];
    assert_agreement(transfers.iter().flat_map(Transfer::cases));
}

#[test]
fn loads_and_stores() {
    let scalar = format!("%r = memref.load %A[%i, %j] : {BUFFER} memref.store %pad, %A[%i, %j] : {BUFFER}");
    // MLIR lowers these for one axis only.
    let row = format!("%A[%i, %j] : {BUFFER}, vector<3xi32>");
    let vector = format!("%r = vector.load {row} vector.store %value, {row}");
    let masked = |bound: &str, positions| {
        let operands = format!("%A[%i, %j], %mask, %value : {BUFFER}, vector<3xi1>, vector<3xi32>");
        let body = format!(
            "%allowed = vector.constant_mask [{bound}] : vector<3xi1>
            %mask = arith.andi %wanted, %allowed : vector<3xi1>
            %r = vector.maskedload {operands} into vector<3xi32>
            vector.maskedstore {operands}"
        );
        on_buffer(", %value: vector<3xi32>, %wanted: vector<3xi1>", &body, "vector<3xi32>", positions)
    };
    assert_agreement([
        on_buffer("", &scalar, "i32", [0..4, 0..5]),
        on_buffer(", %value: vector<3xi32>", &vector, "vector<3xi32>", [0..4, 0..3]),
        masked("3", [0..4, 0..3]),
        masked("1", [0..4, 3..5]),
    ]);
}

#[test]
fn views_and_copies() {
    // Padding shows the extents of `%view`, and the write shows where its elements lie.
    let through = |definition: &str, view: &str, indices: &str, shape: &str, positions| {
        let tile = format!("vector<{shape}xi32>");
        let body = format!(
            "{definition} to {view}
            %r = vector.transfer_read %view[{indices}], %pad : {view}, {tile}
            vector.transfer_write %value, %view[{indices}] : {tile}, {view}"
        );
        on_buffer(&format!(", %value: {tile}"), &body, &tile, positions)
    };
    let subview = |lists| format!("%view = memref.subview %A{lists} : {BUFFER}");
    let strided = |shape, strides, offset| format!("memref<{shape}xi32, strided<[{strides}], offset: {offset}>>");
    let (any, window) = (strided("?x?", "?, ?", "?"), strided("2x2", "5, 2", "?"));
    let nested = format!(
        "%outer = memref.subview %A[1, 0] [3, 3] [1, 2] : {BUFFER} to {outer}
        %view = memref.subview %outer[%i, %j] [2, 2] [1, 1] : {outer}",
        outer = strided("3x3", "5, 2", "5")
    );
    let copy = format!(
        "%view = memref.subview %A[%i, %j] [2, 2] [1, 2] : {BUFFER} to {window}
        %B = memref.alloc() : memref<2x2xi32>
        memref.copy %view, %B : {window} to memref<2x2xi32>
        %r = vector.transfer_read %B[%c0, %c0], %pad : memref<2x2xi32>, vector<2x2xi32>
        memref.store %pad, %B[%c0, %c1] : memref<2x2xi32>
        memref.copy %B, %view : memref<2x2xi32> to {window}
        memref.dealloc %B : memref<2x2xi32>"
    );
    let extents = "%B = memref.alloc(%i) : memref<3x?xi32>
        %r = memref.dim %B, %j : memref<3x?xi32>
        memref.dealloc %B : memref<3x?xi32>";
    assert_agreement([
        through(&subview("[1, 2] [2, 2] [1, 1]"), &strided("2x2", "5, 1", "7"), "%i, %j", "2x3", [0..3, 0..3]),
        through(&subview("[%i, %j] [2, 2] [1, 2]"), &window, "%c0, %c0", "3x3", [0..3, 0..3]),
        through(&subview("[0, 1] [%i, %j] [%c1, %c1]"), &strided("?x?", "?, ?", "1"), "%c0, %c0", "3x3", [0..5, 0..5]),
        through(&subview("[1, 0] [2, 2] [%i, %j]"), &strided("2x2", "?, ?", "5"), "%c0, %c0", "2x2", [1..3, 1..5]),
        through(&subview("[%i, %j] [1, 3] [1, 1]"), &strided("3", "1", "?"), "%c1", "3", [0..4, 0..3]),
        through(&subview("[%i, %j] [3, 1] [1, 1]"), &strided("3", "5", "?"), "%c1", "3", [0..2, 0..5]),
        through(&nested, &window, "%c0, %c0", "2x2", [0..2, 0..2]),
        through(&format!("%view = memref.cast %A : {BUFFER}"), &any, "%i, %j", "2x3", [0..5, 0..6]),
        on_buffer("", &copy, "vector<2x2xi32>", [0..3, 0..3]),
        on_buffer("", extents, "index", [0..4, 0..2]),
    ]);
}

#[test]
fn typed_views_of_bytes() {
    let view = |ty| {
        Case::of_text(format!(
            "func.func @f(%shift: index, %i: index, %old: vector<32xi8>, %value: {ty}) -> ({ty}, vector<32xi8>) {{
                %c0 = arith.constant 0 : index
                %c2 = arith.constant 2 : index
                %bytes = memref.alloca() {{alignment = 8}} : memref<32xi8>
                vector.store %old, %bytes[%c0] : memref<32xi8>, vector<32xi8>
                %view = memref.view %bytes[%shift][%c2] : memref<32xi8> to memref<?x1x{ty}>
                %r = memref.load %view[%i, %c0] : memref<?x1x{ty}>
                memref.store %value, %view[%i, %c0] : memref<?x1x{ty}>
                %new = vector.load %bytes[%c0] : memref<32xi8>, vector<32xi8>
                return %r, %new : {ty}, vector<32xi8>
            }}"
        ))
        .leading([vec![0, 8, 16], vec![0, 1]])
    };
    assert_agreement(["i8", "i16", "f32", "i64", "f64"].map(view));
}

#[test]
fn constant_globals() {
    let case = Case::of_text(
        r#"memref.global "private" constant @f_table : memref<2x3xi8> = dense<[[1, -2, 3], [255, 5, -128]]>
        func.func @f(%i: index, %j: index) -> i8 {
            %table = memref.get_global @f_table : memref<2x3xi8>
            %r = memref.load %table[%i, %j] : memref<2x3xi8>
            return %r : i8
        }"#
        .to_owned(),
    );
    assert_agreement([case.leading([0..2, 0..3])]);
}
