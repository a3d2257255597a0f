//! Writes tile programs as MLIR.

use itertools::Itertools;

/// A tile, by its name and shape.
#[derive(Clone)]
pub struct Tile {
    name: String,
    shape: [usize; 2],
}

impl Tile {
    fn ty(&self) -> String {
        format!("vector<{}x{}xi32>", self.shape[0], self.shape[1])
    }
}

fn names(tiles: &[Tile]) -> String {
    tiles.iter().map(|tile| &tile.name).join(", ")
}

fn types(tiles: &[Tile]) -> String {
    tiles.iter().map(Tile::ty).join(", ")
}

/// The body of a function at the stage `values`.
pub struct Kernel {
    /// Where new tiles go.
    pub space: &'static str,
    lines: Vec<String>,
    names: usize,
}

/// The shape of most tiles, which take 256 bytes.
pub const SQUARE: [usize; 2] = [8, 8];

impl Kernel {
    /// The text of the function that `build` makes, which shows the tiles that it gives.
    pub fn text(build: impl FnOnce(&mut Self) -> Vec<Tile>) -> String {
        let mut kernel = Self { space: "Vec", lines: Vec::new(), names: 0 };
        build(&mut kernel).iter().for_each(|tile| kernel.show(tile));
        format!(
            "func.func @kernel(%in: memref<?x?xi32>, %n: index, %flag: i1) attributes {{tilecert.stage = \"values\"}} {{
            %c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n{}\nreturn\n}}",
            kernel.lines.join("\n")
        )
    }

    fn fresh(&mut self, shape: [usize; 2]) -> Tile {
        self.names += 1;
        Tile { name: format!("%t{}", self.names), shape }
    }

    fn like(&mut self, tiles: &[Tile]) -> Vec<Tile> {
        tiles.iter().map(|tile| self.fresh(tile.shape)).collect()
    }

    fn op(&mut self, shape: [usize; 2], text: impl FnOnce(String) -> String) -> Tile {
        let result = self.fresh(shape);
        self.lines.push(format!("{} = {}", result.name, text(result.ty())));
        result
    }

    fn define(&mut self, shape: [usize; 2], operands: &[Tile], attributes: &str) -> Tile {
        let (space, names, types) = (self.space, names(operands), types(operands));
        self.op(shape, |ty| {
            format!("\"tilecert.tile\"({names}) {{space = \"{space}\", {attributes}}} : ({types}) -> {ty}")
        })
    }

    /// A tile that differs from all others.
    pub fn load(&mut self, shape: [usize; 2]) -> Tile {
        let row = self.names;
        let row = self.op(shape, |_| format!("arith.constant {row} : index")).name;
        let value = self.op(shape, |ty| format!("vector.load %in[{row}, %c0] : memref<?x?xi32>, {ty}"));
        self.define(shape, &[value], "origin = \"write\"")
    }

    pub fn show(&mut self, tile: &Tile) {
        self.lines.push(format!("\"show\"({}) : ({}) -> ()", tile.name, tile.ty()));
    }

    /// `a - b`, under a constraint on each.
    pub fn subtract(&mut self, a: &Tile, b: &Tile, constraints: [&str; 2]) -> Tile {
        let value = self.op(a.shape, |ty| format!("arith.subi {}, {} : {ty}", a.name, b.name));
        self.define(a.shape, &[value, a.clone(), b.clone()], &format!("constraints = {constraints:?}"))
    }

    pub fn view(&mut self, origin: &str, source: &Tile, shape: [usize; 2]) -> Tile {
        self.define(shape, std::slice::from_ref(source), &format!("origin = \"{origin}\""))
    }

    /// `position` names two indices.
    pub fn slice(&mut self, source: &Tile, position: &str, shape: [usize; 2]) -> Tile {
        let (name, from) = (&source.name, source.ty());
        self.op(shape, |ty| {
            format!("\"tilecert.tile\"({name}, {position}) {{origin = \"slice\"}} : ({from}, index, index) -> {ty}")
        })
    }

    fn carries(&mut self, sources: &[Tile]) -> Vec<Tile> {
        sources.iter().map(|source| self.view("carry", source, source.shape)).collect()
    }

    /// Adds the yield of a region, and `close`.
    fn end(&mut self, yielded: &[Tile], close: &str) {
        self.lines.push(format!("scf.yield {} : {}\n{close}", names(yielded), types(yielded)));
    }

    fn assignments(arguments: &[Tile], initial: &[Tile]) -> String {
        arguments.iter().zip(initial).map(|(inner, outer)| format!("{} = {}", inner.name, outer.name)).join(", ")
    }

    pub fn for_loop(&mut self, initial: &[Tile], body: impl FnOnce(&mut Self, Vec<Tile>) -> Vec<Tile>) -> Vec<Tile> {
        let (arguments, results) = (self.like(initial), self.like(initial));
        let (carried, names, types) = (Self::assignments(&arguments, initial), names(&results), types(initial));
        self.lines.push(format!(
            "{names} = scf.for %i{} = %c0 to %n step %c1 iter_args({carried}) -> ({types}) {{",
            self.names
        ));
        let carried = self.carries(&arguments);
        let yielded = body(self, carried);
        self.end(&yielded, "}");
        self.carries(&results)
    }

    pub fn while_loop(&mut self, initial: &[Tile], body: impl FnOnce(&mut Self, Vec<Tile>) -> Vec<Tile>) -> Vec<Tile> {
        let [tested, arguments, results] = [(); 3].map(|()| self.like(initial));
        let (id, carried, types) = (self.names, Self::assignments(&tested, initial), types(initial));
        let signature = format!("(index, {types}) -> (index, {types})");
        self.lines
            .push(format!("%last{id}, {} = scf.while (%i{id} = %c0, {carried}) : {signature} {{", names(&results)));
        let passed = names(&self.carries(&tested));
        let label = arguments.iter().map(|tile| format!("{}: {}", tile.name, tile.ty())).join(", ");
        self.lines.push(format!(
            "%more{id} = arith.cmpi slt, %i{id}, %n : index
            scf.condition(%more{id}) %i{id}, {passed} : index, {types}\n}} do {{\n^bb0(%j{id}: index, {label}):"
        ));
        let carried = self.carries(&arguments);
        let yielded = names(&body(self, carried));
        self.lines
            .push(format!("%k{id} = arith.addi %j{id}, %c1 : index\nscf.yield %k{id}, {yielded} : index, {types}\n}}"));
        self.carries(&results)
    }

    /// `arm` is told whether it makes the first. It gives `count` square tiles.
    pub fn branch(&mut self, count: usize, mut arm: impl FnMut(&mut Self, bool) -> Vec<Tile>) -> Vec<Tile> {
        let results = (0..count).map(|_| self.fresh(SQUARE)).collect_vec();
        self.lines.push(format!("{} = scf.if %flag -> ({}) {{", names(&results), types(&results)));
        for (is_first, close) in [(true, "} else {"), (false, "}")] {
            let yielded = arm(self, is_first);
            self.end(&yielded, close);
        }
        self.carries(&results)
    }
}
