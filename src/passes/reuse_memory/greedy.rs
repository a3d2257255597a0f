//! Packs items one at a time, each at the lowest offset that is free for all its life.

use itertools::Itertools;

use super::{groups::Group, problem::Problem};
use crate::{
    limits::{Deadline, TimedOut},
    passes::memory::{occupancy::Occupancy, ranges::overlap},
};

fn start(item: &Group) -> i64 {
    item.life.iter().next().map_or(0, |span| span.start)
}

fn duration(item: &Group) -> i64 {
    item.life.iter().next_back().map_or(0, |span| span.end) - start(item)
}

/// The sort keys to try. The first is optimal for items of one size whose lives have no holes.
const ORDERS: [fn(&Group) -> [i64; 2]; 4] = [
    |item| [-item.bytes, start(item)],
    |item| [-item.bytes, -duration(item)],
    |item| [-duration(item), -item.bytes],
    |item| [start(item), -item.bytes],
];

/// The offsets of the first order that meets `bound`, or else of the best.
pub fn pack(problem: &Problem<'_>, bound: i64, deadline: Deadline) -> Result<Vec<i64>, TimedOut> {
    let mut best = pack_in_order(problem, ORDERS[0], deadline)?;
    for &key in &ORDERS[1..] {
        if problem.height(&best) > bound {
            best = std::cmp::min_by_key(best, pack_in_order(problem, key, deadline)?, |it| problem.height(it));
        }
    }
    Ok(best)
}

fn pack_in_order(problem: &Problem<'_>, key: fn(&Group) -> [i64; 2], deadline: Deadline) -> Result<Vec<i64>, TimedOut> {
    let Problem { items, overlays } = problem;
    let mut occupancy = Occupancy::new(items.iter().map(|item| &item.life));
    let mut offsets = vec![None; items.len()];
    for number in (0..items.len()).sorted_by_cached_key(|&number| key(items[number])) {
        deadline.check()?;
        let Group { bytes, life, .. } = items[number];
        let neighbours =
            overlays[number].iter().filter_map(|&other| offsets[other].map(|at| at..at + items[other].bytes));
        let neighbours = neighbours.unique().collect_vec();
        let mut taken = occupancy.taken(life);
        let on_top = neighbours.iter().map(|neighbour| neighbour.start).filter(|&start| {
            let own = start..start + bytes;
            !taken.touches(&own) && neighbours.iter().all(|other| other.start == start || !overlap(other, &own))
        });
        let on_top = on_top.min();
        taken.extend(neighbours);
        let offset = taken.first_gap(0, *bytes).min(on_top.unwrap_or(i64::MAX));
        occupancy.take(life, &(offset..offset + bytes));
        offsets[number] = Some(offset);
    }
    Ok(offsets.into_iter().flatten().collect())
}
