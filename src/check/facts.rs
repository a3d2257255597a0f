//! What may be assumed because BEFORE is defined, and the choice of the few such facts that bear on one goal.
//!
//! Each hazard of BEFORE is false for all values of its variables, so every instance of it is a fact. Choosing badly
//! can only lose a proof.

use std::cell::{OnceCell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    ir::{Distribution, Shape},
    semantics::{Domain, lanes::whole_index, view::StorageId},
    symbolic::{Bounds, Hazard, Point, World},
    term::{Head, Term, TermMap, Terms, VarSet},
};

/// The most facts to take from any one list.
const MAX_CHOSEN: usize = 8;
/// The most facts for one goal.
const MAX_FACTS: usize = 64;

/// The same violations as a set, and in program order.
type Instances = (FxHashSet<Term>, Vec<Term>);

pub struct Facts<'w, 'a> {
    world: &'w World<'a>,
    hazards: &'w [Hazard],
    violations: FxHashSet<Term>,
    /// The hazards of accesses, by storage and box; under the empty box, all those of the storage.
    by_place: FxHashMap<(StorageId, Bounds), Vec<&'w Hazard>>,
    /// The hazards of ops on tiles, as each lane's piece of some shape meets them.
    by_piece: RefCell<FxHashMap<Shape, Instances>>,
    by_atom: OnceCell<TermMap<Vec<Term>>>,
}

fn shape_of(d: &Terms, point: &Point) -> Shape {
    point.index.iter().map(|&axis| d.range(axis).greatest as i64 + 1).collect()
}

fn box_of(d: &Terms, coordinates: &[Term]) -> Bounds {
    Bounds::around(d, coordinates, VarSet::ELEMENT)
}

/// The inputs and elements that a condition tests, without looking at what those are made of.
fn atoms(d: &Terms, condition: Term) -> impl Iterator<Item = Term> {
    let is_leaf = |head: &Head| matches!(head, Head::Apply(_) | Head::Primitive(_) | Head::Fold(..) | Head::Exists);
    let (mut pending, mut seen) = (vec![condition], FxHashSet::default());
    let visit = std::iter::from_fn(move || {
        let term = std::iter::from_fn(|| pending.pop()).find(|&term| seen.insert(term))?;
        pending.extend(d.arguments(term).iter().filter(|_| !is_leaf(d.head(term))));
        Some(term)
    });
    visit.take(200).filter(move |&term| is_leaf(d.head(term)))
}

impl<'w, 'a> Facts<'w, 'a> {
    pub fn new(world: &'w World<'a>, hazards: &'w [Hazard]) -> Self {
        let mut by_place: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut violations = FxHashSet::default();
        for hazard in hazards.iter().filter(|hazard| violations.insert(hazard.violation)) {
            let Some((storage, footprint)) = &hazard.place else { continue };
            for bounds in [box_of(&world.terms, &footprint.coordinates), Bounds::default()] {
                by_place.entry((*storage, bounds)).or_default().push(hazard);
            }
        }
        Self { world, hazards, violations, by_place, by_piece: RefCell::default(), by_atom: OnceCell::new() }
    }

    /// Whether `violation` is, to the letter, one that BEFORE excludes.
    pub fn exclude(&self, violation: Term) -> bool {
        self.violations.contains(&violation)
    }

    /// The facts about the very elements that a hazard of AFTER is about.
    pub fn matching(&self, goal: &Hazard) -> Vec<Term> {
        let d = &self.world.terms;
        let Some((storage, footprint)) = &goal.place else { return self.matching_piece(goal) };
        let boxes = [box_of(d, &footprint.coordinates), Bounds::default()];
        let Some(candidates) = boxes.into_iter().find_map(|bounds| self.by_place.get(&(*storage, bounds))) else {
            return Vec::new();
        };
        let instance = |hazard: &&Hazard| {
            let point = hazard.place.as_ref()?.1.source(self.world, &footprint.coordinates)?;
            Some(d.not(self.violation_at(hazard, &point)))
        };
        // Passes keep the order of accesses to one place, so those that come first are the likeliest.
        candidates.iter().take(MAX_CHOSEN).filter_map(instance).collect()
    }

    fn matching_piece(&self, goal: &Hazard) -> Vec<Term> {
        let (world, d) = (self.world, &self.world.terms);
        let piece = shape_of(d, &goal.point);
        let mut by_piece = self.by_piece.borrow_mut();
        let (set, list) = by_piece.entry(piece.clone()).or_insert_with(|| {
            let on_tiles =
                self.hazards.iter().filter(|hazard| hazard.place.is_none() && !hazard.point.index.is_empty());
            let instances = on_tiles.flat_map(|hazard| {
                let splits = Distribution::candidates(&shape_of(d, &hazard.point), &piece, world.launch.lanes);
                let index = |split| whole_index(d, &split, &piece, world.lane, &world.axes(&piece));
                let at = |index| self.violation_at(hazard, &Point { lane: hazard.point.lane, index });
                splits.into_iter().map(index).map(at).collect::<Vec<_>>()
            });
            let list: Vec<Term> = instances.collect();
            (list.iter().copied().collect(), list)
        });
        let chosen = if set.contains(&goal.violation) { std::slice::from_ref(&goal.violation) } else { &list[..] };
        chosen.iter().take(MAX_CHOSEN).map(|&violation| d.not(violation)).collect()
    }

    fn violation_at(&self, hazard: &Hazard, point: &Point) -> Term {
        let d = &self.world.terms;
        d.and(hazard.point.contains(d, point), d.substitute(hazard.violation, &hazard.point.pairs(point)))
    }

    /// The facts about the first and the last element of each op, which are where bounds bite.
    pub fn at_corners(&self) -> Vec<Term> {
        let d = &self.world.terms;
        let corner = |hazard: &Hazard, end: fn(crate::term::Range) -> i128| {
            let at_end = |var: Term| d.int(end(d.range(var)));
            let index = hazard.point.index.iter().copied().map(at_end).collect();
            let point = Point { lane: at_end(hazard.point.lane), index };
            let own_lane = Point { lane: hazard.point.lane, ..point.clone() };
            [point, own_lane].map(|point| d.not(self.violation_at(hazard, &point)))
        };
        let facts = self
            .hazards
            .iter()
            .flat_map(|hazard| [corner(hazard, |range| range.least), corner(hazard, |range| range.greatest)]);
        let mut seen = FxHashSet::default();
        facts.flatten().flat_map(|fact| d.conjuncts(fact)).filter(|&fact| seen.insert(fact)).collect()
    }

    /// The corner facts that share an input with `goal`, or with one that does.
    pub fn near(&self, goal: Term) -> Vec<Term> {
        let d = &self.world.terms;
        let by_atom = self.by_atom.get_or_init(|| {
            let mut by_atom = TermMap::<Vec<Term>>::default();
            for fact in tightest(d, self.at_corners()) {
                atoms(d, fact).for_each(|atom| by_atom.entry(atom).or_default().push(fact));
            }
            by_atom
        });
        let mut chosen = vec![goal];
        for _ in 0..2 {
            let mut lists: Vec<_> =
                chosen.iter().flat_map(|&term| atoms(d, term)).filter_map(|atom| by_atom.get(&atom)).collect();
            lists.sort_by_key(|list| list.len());
            for &fact in lists.into_iter().flat_map(|list| list.iter().take(2 * MAX_CHOSEN)) {
                if chosen.len() <= MAX_FACTS && !chosen.contains(&fact) {
                    chosen.push(fact);
                }
            }
        }
        chosen.split_off(1)
    }
}

/// `facts` without the bounds that another bound on the same sum implies.
pub fn tightest(d: &Terms, facts: Vec<Term>) -> Vec<Term> {
    let as_bound = |fact: Term| match (d.head(fact), d.arguments(fact)) {
        (Head::NonNegative, &[sum]) => Some(d.linear(sum)),
        (Head::Not, &[denied]) if *d.head(denied) == Head::NonNegative => {
            Some(d.combine(d.int(-1), -1, d.arguments(denied)[0]))
        }
        _ => None,
    };
    let mut least = FxHashMap::default();
    for bound in facts.iter().filter_map(|&fact| as_bound(fact)) {
        least.entry(bound.parts).and_modify(|known| *known = bound.constant.min(*known)).or_insert(bound.constant);
    }
    facts.into_iter().filter(|&fact| as_bound(fact).is_none_or(|bound| least[&bound.parts] == bound.constant)).collect()
}
