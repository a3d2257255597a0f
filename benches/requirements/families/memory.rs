//! PyPTO dumps around MemoryReuse: each tile of BEFORE has its own buffer, and those of AFTER share a few.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use tilecert::Pass;

use super::{SEED, Size, Suite};

pub const SUITE: Suite = Suite {
    name: "pypto",
    extension: "py",
    imitates: "MemoryReuse",
    passes: &[Pass::ReuseMemory, Pass::FixupYields],
    // Eight of the large tiles fit in the vector memory.
    tiles: [16, 4096],
    families: &[
        ("tile chain", |size| dumps(size, chain)),
        ("loads and stores", |size| dumps(size, loads_and_stores)),
        ("carried tiles", |size| dumps(size, carried_tiles)),
        ("branches", |size| dumps(size, branches)),
    ],
};

const COLUMNS: usize = 8;
const TENSOR: &str = "pl.Tensor[[M, 8], pl.FP32]";

/// The body of a kernel, which sees the tensors `x` and `o0`, and the scalar `n`.
struct Dump {
    statements: usize,
    rows: usize,
    is_reused: bool,
    rng: Rng,
    lines: Vec<String>,
    depth: usize,
    buffers: BTreeSet<usize>,
    stores: usize,
}

fn dumps(Size { ops, elements }: Size, body: fn(&mut Dump)) -> [String; 2] {
    [false, true].map(|is_reused| {
        let (rng, lines, buffers) = (Rng::with_seed(SEED), Vec::new(), BTreeSet::new());
        let mut dump =
            Dump { statements: ops, rows: elements / COLUMNS, is_reused, rng, lines, depth: 2, buffers, stores: 0 };
        body(&mut dump);
        let allocate =
            |buffer| format!("        mem_vec_{buffer}: pl.Ptr = pl.tile.alloc(pl.Mem.Vec, {})\n", elements * 4);
        format!(
            "import pypto.language as pl\n\nM = pl.dynamic(\"M\")\n\n@pl.program\nclass Generated:
    @pl.function(type=pl.FunctionType.AIV, level=pl.Level.AIV, role=pl.Role.SubWorker)
    def kernel(x: {TENSOR}, n: pl.Scalar[pl.INDEX], o0: pl.Out[{TENSOR}]) -> {TENSOR}:\n{}{}\n        return o0\n",
            dump.buffers.iter().map(allocate).join(""),
            dump.lines.join("\n")
        )
    })
}

impl Dump {
    fn line(&mut self, text: String) {
        self.lines.push(format!("{}{text}", "    ".repeat(self.depth)));
    }

    /// Defines a tile, which AFTER puts in the buffer `shared`.
    fn tile(&mut self, shared: usize, value: String) -> String {
        let (number, rows) = (self.lines.len(), self.rows);
        let buffer = if self.is_reused { shared } else { number };
        self.buffers.insert(buffer);
        let place = format!("pl.MemRef(mem_vec_{buffer}, pl.const(0, pl.INT64), {})", rows * COLUMNS * 4);
        self.line(format!("t{number}: pl.Tile[[{rows}, {COLUMNS}], pl.FP32, {place}, pl.Mem.Vec] = {value}"));
        format!("t{number}")
    }

    fn load(&mut self, shared: usize, block: impl std::fmt::Display) -> String {
        let (rows, shape) = (self.rows, format!("[{}, {COLUMNS}]", self.rows));
        self.tile(shared, format!("pl.tile.load(x, [{block} * {rows}, 0], {shape}, {shape}, target_memory=pl.Mem.Vec)"))
    }

    fn store(&mut self, tile: &str) {
        let (number, row) = (self.stores, self.stores * self.rows);
        self.stores += 1;
        self.line(format!("o{}: {TENSOR} = pl.tile.store({tile}, [{row}, 0], o{number})", self.stores));
    }

    fn combine(&mut self, shared: usize, left: &str, right: &str) -> String {
        let op = self.rng.choice(["add", "sub", "mul"]).unwrap();
        self.tile(shared, format!("pl.tile.{op}({left}, {right})"))
    }

    /// Adds a region that yields the tile that `body` gives. AFTER first moves it to the buffer 0.
    fn region(&mut self, header: String, result: &str, body: impl FnOnce(&mut Self) -> String) {
        self.line(header);
        self.depth += 1;
        let mut tile = body(self);
        if self.is_reused {
            tile = self.tile(0, format!("pl.tile.move({tile}, target_memory=pl.Mem.Vec)"));
        }
        self.line(format!("{result} = pl.yield_({tile})"));
        self.depth -= 1;
    }
}

fn chain(dump: &mut Dump) {
    const LIVE: usize = 5;
    let mut tiles = vec![dump.load(0, 0)];
    for number in 1..dump.statements {
        let earlier = dump.rng.usize(number.saturating_sub(LIVE)..number);
        tiles.push(dump.combine(number % LIVE, &tiles[number - 1], &tiles[earlier]));
    }
    dump.store(&tiles[dump.statements - 1]);
}

fn loads_and_stores(dump: &mut Dump) {
    for block in 0..dump.statements / 4 {
        let (left, right) = (dump.load(0, block), dump.load(1, block / 2));
        let result = dump.combine(0, &left, &right);
        dump.store(&result);
    }
}

fn carried_tiles(dump: &mut Dump) {
    for block in 0..dump.statements / 7 {
        let (initial, carried, result) = (dump.load(0, block), format!("c{block}"), format!("r{block}"));
        dump.region(format!("for i{block}, ({carried},) in pl.range(n, init_values=({initial},)):"), &result, |dump| {
            let next = dump.load(1, format!("i{block}"));
            let combined = dump.combine(1, &carried, &next);
            dump.combine(1, &combined, &carried)
        });
        dump.store(&result);
    }
}

fn branches(dump: &mut Dump) {
    for block in 0..dump.statements / 8 {
        let (left, right, result) = (dump.load(0, block), dump.load(1, block / 2), format!("r{block}"));
        for header in [format!("if {block} < n:"), "else:".to_owned()] {
            dump.region(header, &result, |dump| dump.combine(1, &left, &right));
        }
        dump.store(&result);
    }
}
