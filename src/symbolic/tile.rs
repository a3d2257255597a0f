//! Symbolic tiles, and the element that each has at a lane and an index.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Moment, Point, Scope, World};
use crate::{
    ir::{Access, Distribution, Op, ScalarOp, ScalarType, ShuffleMode, Values},
    semantics::{
        Domain, Element, Operands, access,
        lanes::{Shuffle, owner, whole_index},
        tile,
        view::View,
    },
    term::{Range, Symbol, Term, Terms, VarSet, recurse},
};

/// A scalar or vector value of either side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileId(u32);

impl TileId {
    /// Stands in the operand list for a memref, of which no element is ever asked.
    pub const NONE: Self = Self(u32::MAX);
}

/// Uninterpreted elements: symbols applied to `prefix` and then to a position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unknown {
    pub value: Symbol,
    pub poison: Option<Symbol>,
    pub prefix: SmallVec<[Term; 4]>,
}

impl Unknown {
    pub fn new(d: &Terms, range: Range, may_be_poison: bool, prefix: SmallVec<[Term; 4]>) -> Self {
        Self { value: d.symbol(range), poison: may_be_poison.then(|| d.symbol(Range::signed(1))), prefix }
    }

    pub fn at(&self, d: &Terms, position: &[Term]) -> Element<Terms> {
        let arguments: SmallVec<[Term; 8]> = self.prefix.iter().chain(position).copied().collect();
        let poison = self.poison.map_or(Term::FALSE, |poison| d.is_set(d.apply(poison, &arguments)));
        Element { value: d.apply(self.value, &arguments), poison }
    }
}

/// One execution of an op.
#[derive(Clone)]
pub struct Instance<'a> {
    pub op: &'a Op,
    pub types: &'a Values,
    pub operands: SmallVec<[TileId; 4]>,
    /// Whether a float reduction is read as one that may be regrouped, which only widens what it may give.
    pub loosened: bool,
}

/// A view, with the state of memory behind it.
pub struct Snapshot {
    pub view: Rc<View<Term>>,
    pub moment: Moment,
    /// The conditions that hold where it is read.
    pub given: Rc<[Term]>,
}

pub enum TileKind<'a> {
    /// A scalar, as a term about [`World::lane`].
    Scalar(Element<Terms>),
    Unknown {
        elements: Unknown,
        per_lane: bool,
    },
    /// The result with this number of an op that touches no memory.
    Computed(Instance<'a>, usize),
    Read(Instance<'a>, Box<(Access, Snapshot)>),
    /// All the elements of a view.
    Contents(Snapshot),
    Choice {
        condition: Term,
        then: TileId,
        otherwise: TileId,
    },
    /// Each lane's piece of the tile that lane `holder` has; with no holder, of the one that it has itself.
    Piece {
        whole: TileId,
        split: Distribution,
        shape: &'a [i64],
        holder: Option<Term>,
    },
    /// The pieces of all lanes, which have this shape, put together.
    Joined {
        pieces: TileId,
        split: Distribution,
        shape: &'a [i64],
    },
    Shuffled(Instance<'a>, ShuffleMode, usize),
    /// `source` combined over all the lanes whose numbers differ from this one's only in the bits of `mask`.
    Butterfly {
        op: ScalarOp,
        ty: ScalarType,
        source: TileId,
        mask: i128,
    },
}

pub struct Tile<'a> {
    pub kind: TileKind<'a>,
    /// The only lane that computes it, if there is just one. It also reads that lane's value of every operand.
    pub only_lane: Option<Term>,
}

/// The operands of an op on one lane.
pub struct LaneOperands<'w, 'a> {
    pub world: &'w World<'a>,
    pub instance: &'w Instance<'a>,
    pub lane: Term,
    /// The variables in the question, which a fold must not capture.
    pub in_use: VarSet,
}

impl Operands<Terms> for LaneOperands<'_, '_> {
    fn element(&self, position: usize, index: &[Term]) -> Element<Terms> {
        self.world.element(self.instance.operands[position], self.lane, index)
    }

    fn fold(
        &self,
        op: ScalarOp,
        ty: ScalarType,
        start: Option<Element<Terms>>,
        count: i64,
        item: &dyn Fn(Term) -> Element<Terms>,
    ) -> Element<Terms> {
        self.world.fold(self.world.loosen(op, self.instance.loosened), ty, start, count.into(), self.in_use, item)
    }
}

impl<'a> World<'a> {
    pub(super) fn add_tile(&self, kind: TileKind<'a>, scope: &Scope) -> TileId {
        self.tiles.push(Box::new(Tile { kind, only_lane: (scope.lane != self.lane).then_some(scope.lane) }));
        TileId(self.tiles.len() as u32 - 1)
    }

    pub(super) fn tile(&self, id: TileId) -> &Tile<'a> {
        &self.tiles[id.0 as usize]
    }

    pub(super) fn operands<'w>(
        &'w self,
        instance: &'w Instance<'a>,
        lane: Term,
        index: &[Term],
    ) -> LaneOperands<'w, 'a> {
        let in_use = index.iter().fold(self.terms.node(lane).free, |all, &i| all | self.terms.node(i).free);
        LaneOperands { world: self, instance, lane, in_use }
    }

    /// The element at `index` of the piece of shape `shape` that `lane` takes from its tile `whole`.
    pub fn piece(
        &self,
        whole: TileId,
        split: &Distribution,
        shape: &[i64],
        lane: Term,
        index: &[Term],
    ) -> Element<Terms> {
        self.element(whole, lane, &whole_index(&self.terms, split, shape, lane, index))
    }

    /// The element at `index` of `lane`'s value. It only means something if both exist and the lane computes it.
    pub fn element(&self, id: TileId, lane: Term, index: &[Term]) -> Element<Terms> {
        let (d, tile) = (&self.terms, self.tile(id));
        let lane = tile.only_lane.unwrap_or(lane);
        let key = (id, Point { lane, index: index.into() });
        if let Some(&element) = self.elements.borrow().get(&key) {
            return element;
        }
        if d.status().is_err() {
            return d.clean(d.int(0));
        }
        let element = recurse(|| {
            // A scalar that is the same on all lanes is computed once, however many lanes ask for it.
            let varies =
                |element: &Element<Terms>| [element.value, element.poison].iter().any(|&t| d.mentions(t, VarSet::LANE));
            let may_be_shared = index.is_empty() && lane != self.lane && tile.only_lane.is_none();
            let shared = may_be_shared.then(|| self.element(id, self.lane, index)).filter(|element| !varies(element));
            shared.unwrap_or_else(|| self.compute(&tile.kind, lane, index))
        });
        self.elements.borrow_mut().insert(key, element);
        element
    }

    fn compute(&self, kind: &TileKind<'a>, lane: Term, index: &[Term]) -> Element<Terms> {
        let d = &self.terms;
        match kind {
            TileKind::Scalar(element) => {
                Element { value: self.at_lane(element.value, lane), poison: self.at_lane(element.poison, lane) }
            }
            TileKind::Unknown { elements, per_lane } => {
                let position: SmallVec<[Term; 6]> =
                    per_lane.then_some(lane).into_iter().chain(index.iter().copied()).collect();
                elements.at(d, &position)
            }
            TileKind::Computed(instance, result) => {
                tile::element(d, instance.op, instance.types, *result, index, &self.operands(instance, lane, index))
            }
            TileKind::Read(instance, read) => {
                let (access, Snapshot { view, moment, given }) = &**read;
                let (view, operands) = (self.view_at_lane(view, lane), self.operands(instance, lane, index));
                let touch = access::touch(d, access, &view, index, &operands);
                access::read(d, access, &view, index, &touch, &operands, |at| self.read(*moment, at, given))
            }
            TileKind::Contents(Snapshot { view, moment, given }) => {
                access::load(d, &self.view_at_lane(view, lane), index, |at| self.read(*moment, at, given))
            }
            TileKind::Choice { condition, then, otherwise } => {
                let arm = |id: &TileId| self.element(*id, lane, index);
                d.branch(self.at_lane(*condition, lane), || arm(then), || arm(otherwise))
            }
            TileKind::Piece { whole, split, shape, holder } => {
                self.element(*whole, holder.unwrap_or(lane), &whole_index(d, split, shape, lane, index))
            }
            TileKind::Joined { pieces, split, shape } => {
                let (holder, within) = owner(d, split, shape, index);
                self.element(*pieces, holder, &within)
            }
            TileKind::Shuffled(instance, mode, result) => {
                let operands = self.operands(instance, lane, index);
                let shuffle = Shuffle::new(d, *mode, lane, operands.scalar(1), operands.scalar(2).value);
                match result {
                    0 => shuffle.received(d, |source| self.element(instance.operands[0], source, index)),
                    _ => shuffle.validity(d),
                }
            }
            TileKind::Butterfly { op, ty, source, mask } => self.butterfly(*op, *ty, *source, *mask, lane, index),
        }
    }
}
