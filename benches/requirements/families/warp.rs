//! Kernels in a warp region, and their distribution.

use fastrand::Rng;
use itertools::Itertools;
use tilecert::Pass;

use super::{SEED, Size, Suite};
use crate::common::mlir_opt;

const LANES: usize = 32;

pub const SUITE: Suite = Suite {
    name: "warp",
    extension: "mlir",
    imitates: "test-vector-warp-distribute",
    passes: &[Pass::DistributeWarp],
    tiles: [64, 65536],
    families: &[
        // `mlir-opt` takes quadratic time on a chain.
        ("elementwise chain", |size| distributed_by_generator(size, elementwise_chain)),
        ("reads and writes", |size| distributed_by_mlir(size, reads_and_writes)),
        ("masked transfers", |size| distributed_by_mlir(size, masked_transfers)),
        ("reductions", |size| distributed_by_mlir(size, reductions)),
        ("loops", |size| distributed_by_mlir(size, loops)),
    ],
};

/// Writes the body of a kernel, which sees `%A`, `%B`, `%n`, and `%first`, the first column that it works on.
type Body = fn(&mut Kernel) -> String;

struct Kernel {
    ops: usize,
    /// The elements of a tile.
    width: usize,
    tile: String,
    /// The type of `%A` and `%B`.
    buffer: String,
    rng: Rng,
}

fn distributed_by_mlir(size: Size, body: Body) -> [String; 2] {
    let before = in_warp_region(size, body);
    let pass = "--test-vector-warp-distribute=hoist-uniform distribute-transfer-write propagate-distribution";
    let after = mlir_opt(&before, &[pass]);
    [before, after]
}

/// For an elementwise body: AFTER is the same code on each lane's piece.
fn distributed_by_generator(size: Size, body: Body) -> [String; 2] {
    let width = size.elements / LANES;
    let first = format!("%first = affine.apply affine_map<()[lane] -> (lane * {width})>()[%lane]");
    [in_warp_region(size, body), function(size, width, |kernel| format!("{first}\n{}", body(kernel)))]
}

fn in_warp_region(size: Size, body: Body) -> String {
    function(size, size.elements, |kernel| {
        format!(
            "%first = arith.constant 0 : index\ngpu.warp_execute_on_lane_0(%lane)[{LANES}] {{\n{}\n}}",
            body(kernel)
        )
    })
}

fn function(Size { ops, elements }: Size, width: usize, body: impl Fn(&mut Kernel) -> String) -> String {
    let (tile, buffer) = (format!("vector<{width}xf32>"), format!("memref<{ops}x{elements}xf32>"));
    let mut kernel = Kernel { ops, width, tile, buffer, rng: Rng::with_seed(SEED) };
    let (body, buffer) = (body(&mut kernel), kernel.buffer);
    format!(
        "func.func @kernel(%lane: index, %n: index, %A: {buffer}, %B: {buffer}) {{
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %pad = arith.constant 0.0 : f32
            {body}
            return
        }}"
    )
}

impl Kernel {
    fn read(&self, name: &str, row: &str) -> String {
        let Self { buffer, tile, .. } = self;
        format!("{name} = vector.transfer_read %A[{row}, %first], %pad {{in_bounds = [true]}} : {buffer}, {tile}")
    }

    fn write(&self, name: &str, row: &str) -> String {
        let Self { buffer, tile, .. } = self;
        format!("vector.transfer_write {name}, %B[{row}, %first] {{in_bounds = [true]}} : {tile}, {buffer}")
    }

    fn combine(&mut self, name: &str, left: &str, right: &str) -> String {
        let op = self.rng.choice(["addf", "subf", "mulf", "divf"]).unwrap();
        format!("{name} = arith.{op} {left}, {right} : {}", self.tile)
    }

    /// Makes `%out{row}` from `%in{row}` by `step`, for as many rows as it takes at `ops_per_step`.
    fn rows(&mut self, ops_per_step: usize, step: impl Fn(&mut Self, usize) -> String) -> String {
        let mut rows = (0..self.ops / (ops_per_step + 3)).map(|row| {
            let index = format!("%row{row}");
            let (read, write) = (self.read(&format!("%in{row}"), &index), self.write(&format!("%out{row}"), &index));
            format!("{index} = arith.constant {row} : index\n{read}\n{}\n{write}", step(self, row))
        });
        rows.join("\n")
    }
}

fn elementwise_chain(kernel: &mut Kernel) -> String {
    let ops = kernel.ops;
    let mut chain = (1..=ops).map(|n| {
        let earlier = kernel.rng.usize(n.saturating_sub(8)..n);
        kernel.combine(&format!("%v{n}"), &format!("%v{}", n - 1), &format!("%v{earlier}"))
    });
    let chain = chain.join("\n");
    [kernel.read("%v0", "%c0"), chain, kernel.write(&format!("%v{ops}"), "%c0")].join("\n")
}

fn reads_and_writes(kernel: &mut Kernel) -> String {
    kernel
        .rows(1, |kernel, row| kernel.combine(&format!("%out{row}"), &format!("%in{row}"), &format!("%in{}", row / 2)))
}

fn masked_transfers(kernel: &mut Kernel) -> String {
    kernel.buffer = "memref<?x?xf32>".to_owned();
    let mut rows = (0..kernel.ops / 6).map(|row| {
        let compute = kernel.combine(&format!("%out{row}"), &format!("%in{row}"), &format!("%in{row}"));
        let margin = kernel.rng.usize(..16);
        let Kernel { width, tile, buffer, .. } = &kernel;
        format!(
            "%row{row} = arith.constant {row} : index
            %bound{row} = affine.apply affine_map<()[n] -> (n - {margin})>()[%n]
            %mask{row} = vector.create_mask %bound{row} : vector<{width}xi1>
            %in{row} = vector.transfer_read %A[%row{row}, %first], %pad, %mask{row} : {buffer}, {tile}
            {compute}
            vector.transfer_write %out{row}, %B[%row{row}, %first], %mask{row} : {tile}, {buffer}"
        )
    });
    rows.join("\n")
}

fn reductions(kernel: &mut Kernel) -> String {
    kernel.rows(3, |Kernel { tile, .. }, row| {
        format!(
            "%sum{row} = vector.reduction <add>, %in{row} : {tile} into f32
            %all{row} = vector.broadcast %sum{row} : f32 to {tile}
            %out{row} = arith.subf %in{row}, %all{row} : {tile}"
        )
    })
}

fn loops(kernel: &mut Kernel) -> String {
    kernel.rows(4, |kernel, row| {
        let (read, step) = (kernel.read("%next", "%i"), kernel.combine("%combined", "%carried", "%next"));
        let tile = &kernel.tile;
        format!(
            "%out{row} = scf.for %i = %c0 to %n step %c1 iter_args(%carried = %in{row}) -> ({tile}) {{
                {read}
                {step}
                scf.yield %combined : {tile}
            }}"
        )
    })
}
