//! What the hardware demands of placements. Each demand becomes a check at its statement, so that it only counts on
//! the paths that get there.

use super::{
    Location, Lowering,
    arena::{Buffer, clamped},
    define::Statement,
};
use crate::ir::{
    Breach, Constraint, IntOp, IntPredicate, OpKind, Origin, ScalarOp, Stage, Target, TileOp, Tiling, Type, Value,
    builder::Formula,
};

/// A condition on offsets, which is usually known at once.
#[derive(Clone, Copy)]
enum Test {
    Known(bool),
    Computed(Value),
}

impl Lowering {
    fn compare(&mut self, a: &Formula, predicate: IntPredicate, b: &Formula) -> Test {
        if let (Formula::Constant(a), Formula::Constant(b)) = (a, b) {
            return Test::Known(if predicate == IntPredicate::Ne { a != b } else { a < b });
        }
        let operands = [a, b].map(|side| self.builder.index(side.clone()));
        Test::Computed(self.builder.append(OpKind::Scalar(ScalarOp::CompareInt(predicate)), &operands, [Type::BOOL]))
    }

    fn less(&mut self, a: &Formula, b: &Formula) -> Test {
        self.compare(a, IntPredicate::Slt, b)
    }

    fn unequal(&mut self, a: &Formula, b: &Formula) -> Test {
        self.compare(a, IntPredicate::Ne, b)
    }

    /// Faults if all of `tests` hold.
    fn forbid(&mut self, tests: &[Test], breach: Breach, message: impl FnOnce(&Self) -> String) {
        if tests.iter().any(|test| matches!(test, Test::Known(false))) {
            return;
        }
        let always = self.builder.constant(Type::BOOL, -1);
        let broken = tests.iter().fold(always, |so_far, test| match *test {
            Test::Known(_) => so_far,
            Test::Computed(next) => self.builder.append(
                OpKind::Scalar(ScalarOp::Int(IntOp::And, Default::default())),
                &[so_far, next],
                [Type::BOOL],
            ),
        });
        self.effect(OpKind::Tile(TileOp::Forbid(breach, message(self).into())), &[broken]);
    }

    /// A tile that takes memory of its own must be given some.
    pub(super) fn require_no_place_needed(&mut self, statement: &Statement) {
        let definition = statement.definition;
        if self.is_placing()
            && definition.space.is_some()
            && matches!(definition.origin, Origin::Write | Origin::Move | Origin::Create)
        {
            self.forbid(&[], Breach::Misplaced, |_| format!("`{}` has no place in memory", definition.name));
        }
    }

    /// Where yields move nothing, a placed tile cannot be handed to something that has no place.
    pub(super) fn require_nothing_to_move(&mut self, source: Value) {
        if let Some(name) =
            self.tiles.get(&source).map(|tile| tile.name.clone()).filter(|_| self.tiling.stage >= Stage::Buffers)
        {
            self.forbid(&[], Breach::Misplaced, |_| {
                format!("`{name}` is handed to a tile that has no place in memory")
            });
        }
    }

    /// A tile at byte `start` must be aligned, and lie within its buffer and within the usable part of its space.
    pub(super) fn require_fit(&mut self, statement: &Statement, start: &Formula) {
        let (name, Tiling { stage, target }) = (&statement.definition.name, self.tiling);
        let Some(Buffer { name: buffer, space, bytes }) =
            statement.operands.buffer.map(|buffer| self.arenas.buffers[&buffer].clone())
        else {
            return;
        };
        let size = statement.ty.tile_bytes();
        let end = start.clone().plus(Formula::Constant(size));
        let tile = match start {
            Formula::Constant(start) => format!("`{name}` takes bytes {start}..{}", start + size),
            _ => format!("`{name}` takes {size} bytes"),
        };
        let reserved: Vec<_> = self.arenas.reserved.iter().filter(|reserved| reserved.0 == space).copied().collect();
        let mut usable = target.capacity(space);
        let breaks = |this: &mut Self, tests: &[Test], breach, why: String| {
            this.forbid(tests, breach, |_| format!("{tile}{why}"))
        };
        if stage == Stage::Addresses {
            for (first, bytes) in
                reserved.into_iter().filter_map(|(_, bytes, first)| Some((clamped(first?), clamped(bytes))))
            {
                let meets =
                    [self.less(start, &Formula::Constant(first + bytes)), self.less(&Formula::Constant(first), &end)];
                breaks(
                    self,
                    &meets,
                    Breach::Outside,
                    format!(" of {space}, where {first}..{} are reserved", first + bytes),
                );
            }
        } else {
            usable = reserved.iter().fold(usable, |left, &(_, bytes, _)| left.saturating_sub(bytes).max(0));
            let beyond = self.less(&Formula::Constant(bytes), &end);
            breaks(self, &[beyond], Breach::Outside, format!(" of {buffer}, which has {bytes}"));
        }
        for outside in [self.less(start, &Formula::Constant(0)), self.less(&Formula::Constant(usable), &end)] {
            breaks(self, &[outside], Breach::Outside, format!(" of {space}, of which {target} can use {usable}"));
        }
        // A view starts wherever its source has the element.
        let is_view = !matches!(statement.definition.origin, Origin::Write | Origin::Move | Origin::Create);
        let alignment = if is_view { statement.ty.element().bytes().into() } else { Target::ALIGNMENT };
        let misaligned = self.unequal(&start.clone().modulo(alignment), &Formula::Constant(0));
        breaks(self, &[misaligned], Breach::Misplaced, format!(", which are not aligned to {alignment}"));
        if statement.definition.space.is_some_and(|own| own != space) {
            breaks(self, &[], Breach::Misplaced, format!(" of {space}, which is not its space"));
        }
    }

    /// Whether the bytes from the first to the last element of two tiles meet.
    fn overlap(&mut self, a: &Location, b: &Location) -> [Test; 3] {
        let [a_end, b_end] = [a, b].map(|location| {
            let ty = self.view_type(location.view);
            let last: i64 =
                ty.shape().iter().zip(&location.strides).map(|(extent, stride)| (extent - 1) * stride).sum();
            location.start.clone().plus(Formula::Constant(last + i64::from(ty.element().bytes())))
        });
        if a.arena != b.arena {
            return [Test::Known(false); 3];
        }
        [Test::Known(true), self.less(&a.start, &b_end), self.less(&b.start, &a_end)]
    }

    /// The tiles that an op reads must lie as it needs them to, unless it has nothing to do.
    pub(super) fn require_constraints(&mut self, statement: &Statement, result: &Location) {
        let name = &statement.definition.name;
        let zero = Formula::Constant(0);
        let works: Vec<Test> =
            statement.operands.valid.iter().map(|&extent| self.less(&zero, &Formula::Value(extent))).collect();
        let constrained =
            statement.definition.constraints.iter().copied().zip(statement.operands.constrained.iter().copied());
        let is_move = statement.definition.origin == Origin::Move;
        let moved = statement.operands.source.filter(|_| is_move).map(|source| (Constraint::Apart, source));
        let placed = |(constraint, value)| Some((constraint, value, self.tiles.get(&value)?.clone()));
        let operands: Vec<_> = constrained.chain(moved).filter_map(placed).collect();
        for (constraint, value, tile) in &operands {
            let (other, location) = (&tile.name, &tile.location);
            let forbid = |this: &mut Self, tests: &[Test], what: String| {
                let message = |this: &Self| format!("{what}, in {}", this.arenas.name(location.arena));
                this.forbid(&[tests, &works].concat(), Breach::Overlap, message);
            };
            let is_elsewhere = match (location.arena, &location.strides, location.transposed)
                == (result.arena, &result.strides, result.transposed)
            {
                true => self.unequal(&location.start, &result.start),
                false => Test::Known(true),
            };
            match constraint {
                Constraint::Reads => {}
                Constraint::Apart => {
                    let mut tests = self.overlap(result, location).to_vec();
                    tests.extend(is_move.then_some(is_elsewhere));
                    forbid(
                        self,
                        &tests,
                        format!("`{name}` is written over its operand `{other}`, which its op does not allow"),
                    );
                }
                Constraint::InPlace => {
                    forbid(self, &[is_elsewhere], format!("`{name}` must be computed in the bytes of `{other}`"))
                }
                Constraint::Scratch => {
                    for (_, _, read) in
                        operands.iter().filter(|(kind, read, _)| *kind != Constraint::Scratch && read != value)
                    {
                        let tests = self.overlap(&read.location, location);
                        forbid(
                            self,
                            &tests,
                            format!("the scratch tile `{other}` shares bytes with the operand `{}`", read.name),
                        );
                    }
                }
            }
        }
    }
}
