//! The cells that one access touches, and the way back from a cell to the lane and element that touch it.

use itertools::Itertools;
use num_integer::Integer;
use smallvec::SmallVec;

use super::World;
use crate::{
    semantics::{Domain, Index},
    term::{Abandoned, Head, Linear, Range, Slot, Term, Terms, VarSet},
};

/// The most elements, over all lanes, of an irregular access that is taken apart one by one.
const MAX_ENUMERATED: i128 = 512;

/// A lane and an index into its tile.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub lane: Term,
    pub index: Index<Terms>,
}

/// The cell at `coordinates` is touched for each value of the variables in `point` for which `guard` holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Footprint {
    /// Variables, and constants where there is only one choice.
    pub point: Point,
    pub coordinates: Index<Terms>,
    pub guard: Term,
}

impl Point {
    pub fn terms(&self) -> impl Iterator<Item = Term> + Clone {
        std::iter::once(self.lane).chain(self.index.iter().copied())
    }

    /// The substitution that turns this point's variables into `other`.
    pub fn pairs(&self, other: &Self) -> SmallVec<[(Term, Term); 6]> {
        self.terms().zip(other.terms()).collect()
    }

    /// Whether `other` is among the values of this point's variables.
    pub fn contains(&self, d: &Terms, other: &Self) -> Term {
        let variables = self.pairs(other).into_iter().filter(|&(var, _)| d.constant(var).is_none());
        d.all(variables.map(|(var, value)| d.within(value, d.int(extent(d, var)))))
    }
}

fn extent(d: &Terms, var: Term) -> i128 {
    d.range(var).greatest + 1
}

impl Footprint {
    /// The part of it at `point`, which may hold variables of its own.
    pub fn at(&self, d: &Terms, point: Point) -> Self {
        let pairs = self.point.pairs(&point);
        let coordinates = self.coordinates.iter().map(|&coordinate| d.substitute(coordinate, &pairs)).collect();
        Self { point, coordinates, guard: d.substitute(self.guard, &pairs) }
    }

    /// Whether the element at `point` exists and touches `target`.
    pub fn touches(&self, d: &Terms, point: &Point, target: &[Term]) -> Term {
        let exists = self.point.contains(d, point);
        if exists == Term::FALSE {
            return exists;
        }
        let there = self.at(d, point.clone());
        d.all(
            [exists, there.guard].into_iter().chain(there.coordinates.iter().zip(target).map(|(&a, &b)| d.equal(a, b))),
        )
    }

    /// Points of which one touches `target` if any does, later elements first. Where several lanes touch a cell
    /// alike, one stands for them.
    pub fn sources(&self, world: &World, target: &[Term]) -> Vec<Point> {
        let d = &world.terms;
        if let Some(point) = self.source(world, target) {
            return vec![point];
        }
        let values = |var: Term| match d.constant(var) {
            Some(_) => vec![var],
            None => (0..extent(d, var)).rev().map(|value| d.int(value)).collect(),
        };
        let of_lane = |lane| self.at(d, Point { lane, ..self.point.clone() }).source(world, target);
        if let Some(points) = values(self.point.lane).into_iter().map(of_lane).collect() {
            return points;
        }
        let variables = self.point.terms().filter(|&var| d.constant(var).is_none());
        if variables.fold(1, |count: i128, var| count.saturating_mul(extent(d, var))) > MAX_ENUMERATED {
            d.abandon(Abandoned::Beyond("a large write has addresses that are not linear in its index"));
            return Vec::new();
        }
        let all = self.point.terms().map(values).multi_cartesian_product();
        all.map(|values| Point { lane: values[0], index: values[1..].into() }).collect()
    }

    /// The one point that stands for all that touch `target`, if the addresses can be solved for it.
    pub fn source(&self, world: &World, target: &[Term]) -> Option<Point> {
        let d = &world.terms;
        let Solution { split, point, free_digits } = self.solve(d, target)?;
        let fixed: Vec<_> = free_digits.into_iter().map(|digit| (digit, d.int(0))).collect();
        (d.substitute(split.guard, &fixed) == split.guard).then_some(point)
    }

    /// A function of the coordinates, in the variables [`Slot::OtherAxis`], that gives the only lane that can touch
    /// each cell. Accesses with the same owner cannot race.
    pub fn owner(&self, world: &World) -> Option<Term> {
        let d = &world.terms;
        if d.constant(self.point.lane).is_some() {
            return Some(self.point.lane);
        }
        let anywhere: Index<Terms> =
            (0..self.coordinates.len()).map(|k| any_coordinate(d, Slot::OtherAxis(k))).collect();
        let solution = self.solve(d, &anywhere).filter(|solution| solution.free_digits.is_empty())?;
        // The remainder changes no real lane, and makes tiles that lie side by side have one owner.
        Some(d.modulo(solution.point.lane, d.int(world.launch.lanes.into())))
    }

    fn solve(&self, d: &Terms, target: &[Term]) -> Option<Solution> {
        let digits = self.lane_digits(d);
        let joined = |value: &dyn Fn(usize) -> Term| {
            digits
                .iter()
                .enumerate()
                .fold(d.int(0), |sum, (k, &(_, weight))| d.add(sum, d.mul(value(k), d.int(weight))))
        };
        let split = self.at(d, Point { lane: joined(&|k| digits[k].0), ..self.point.clone() });
        let unknowns: Vec<Term> = digits.iter().map(|&(digit, _)| digit).chain(self.point.index.clone()).collect();
        let values = solve_mixed_radix(d, &unknowns, &split.coordinates, target)?;
        let index = values[digits.len()..].iter().copied().collect::<Option<_>>()?;
        let point = Point { lane: joined(&|k| values[k].unwrap_or(d.int(0))), index };
        let free_digits = (0..digits.len()).filter(|&k| values[k].is_none()).map(|k| digits[k].0).collect();
        Some(Solution { split, point, free_digits })
    }

    /// Variables and weights that sum to the lane, cut wherever the addresses divide it, so that those become linear.
    fn lane_digits(&self, d: &Terms) -> Vec<(Term, i128)> {
        let (lane, lanes) = (self.point.lane, extent(d, self.point.lane));
        let is_relevant = |node: &crate::term::Node| node.free.meets(VarSet::LANE) && !node.reads_data;
        let mut cuts = vec![1];
        let found = d.reachable(self.coordinates.iter().copied(), is_relevant).into_iter().filter_map(|term| {
            let Head::DivBy(divisor) = *d.head(term) else { return None };
            Some(divisor / divisor.gcd(&d.linear(d.arguments(term)[0]).factor_of(lane)))
        });
        for cut in found.sorted().dedup().filter(|&cut| 1 < cut && cut < lanes && lanes % cut == 0) {
            cuts.extend(Some(cut).filter(|cut| cut % cuts[cuts.len() - 1] == 0));
        }
        if cuts.len() == 1 {
            return vec![(lane, 1)];
        }
        cuts.push(lanes);
        cuts.windows(2).enumerate().map(|(k, cut)| (d.var(Slot::Digit(k), cut[1] / cut[0]), cut[0])).collect()
    }
}

struct Solution {
    /// The footprint with its lane written in digits.
    split: Footprint,
    point: Point,
    /// The digits that no address depends on. They are zero in `point`.
    free_digits: Vec<Term>,
}

/// A variable that takes every value that a coordinate of a real cell can have.
pub fn any_coordinate(d: &Terms, slot: Slot) -> Term {
    d.var(slot, 1 << 50)
}

/// The values that `unknowns` must have for `patterns` to equal `targets`, with `None` for those that no pattern
/// depends on. It reads each pattern as a number in a mixed radix; the result may be anything if no values fit.
fn solve_mixed_radix(d: &Terms, unknowns: &[Term], patterns: &[Term], targets: &[Term]) -> Option<Vec<Option<Term>>> {
    let mut values: Vec<_> = unknowns.iter().map(|&unknown| d.constant(unknown).map(|_| unknown)).collect();
    let mut all_read = true;
    for (&pattern, &target) in patterns.iter().zip(targets) {
        all_read &= read_digits(d, unknowns, &mut values, pattern, target).is_some();
    }
    (all_read || values.iter().all(Option::is_some)).then_some(values)
}

fn read_digits(d: &Terms, unknowns: &[Term], values: &mut [Option<Term>], pattern: Term, target: Term) -> Option<()> {
    let varies = |atom| d.mentions(atom, VarSet::ELEMENT);
    // An index that may have overflowed is still right modulo 2^64, which is enough to find small digits.
    let wraps = d.linear(pattern).parts.iter().any(|&(atom, _)| varies(atom) && *d.head(atom) == Head::Wrap(64));
    let mut fixed = if wraps { d.unwrapped(pattern, 64) } else { d.linear(pattern) };
    let varying = fixed.split_off(|atom, _| varies(atom));
    let mut rest: Linear = d.combine(target, -1, d.sum(fixed));
    let mut open = Vec::new();
    for (atom, factor) in varying.parts {
        let position = unknowns.iter().position(|&unknown| unknown == atom)?;
        match values[position] {
            Some(value) => d.accumulate(&mut rest, -factor, value),
            None => open.push((factor.abs(), position, factor < 0)),
        }
    }
    open.sort_unstable();
    let mut reach: i128 = 0;
    for &(weight, position, descends) in &open {
        let span = weight.checked_mul(extent(d, unknowns[position]) - 1)?;
        reach = Some(reach + span).filter(|&total| reach < weight && Range::point(total).lies_in(Range::signed(64)))?;
        d.accumulate(&mut rest, span, d.int(descends.into()));
    }
    let mut rest = if wraps { d.wrap(d.sum(rest), 64) } else { d.sum(rest) };
    for &(weight, position, descends) in open.iter().rev() {
        let digit = d.floor_div(rest, d.int(weight));
        rest = d.modulo(rest, d.int(weight));
        values[position] = Some(if descends { d.sub(d.int(extent(d, unknowns[position]) - 1), digit) } else { digit });
    }
    Some(())
}
