//! Runs the ops that lanes execute together: barriers, shuffles and warp regions.

use super::{
    concrete::{Concrete, Number},
    fault::{FaultCause, Stop},
    lane::{Datum, Lane, Status, element_of},
    machine::{Machine, make_tile},
};
use crate::{
    ir::{Distribution, Op, OpKind, ShuffleMode},
    semantics::{
        Domain, Element, Operands,
        lanes::{Shuffle, owner, whole_index},
    },
};

/// The element at `index` of what `lane` holds for operand `position` of its current op.
fn offered(lanes: &[Lane], lane: Number, position: usize, index: &[Number]) -> Element<Concrete> {
    let d = Concrete::default();
    let element = lanes[lane.value as usize].top().operands(d).element(position, index);
    // Any doubt about the lane passes to the element.
    d.branch(d.equal(lane, lane), || element, || element)
}

impl Machine<'_> {
    /// Lets the waiting lanes pass their op. Every collective op needs lane 0, so it can only be lane 0's.
    pub(super) fn rendezvous(&mut self) -> Result<(), Stop> {
        let waiter = self.lanes.iter().position(|lane| lane.status == Status::Waiting).expect("some lane is blocked");
        let op = self.lanes[waiter].top().op();
        let present: Vec<bool> = self.lanes.iter().map(|lane| lane.waits_with(&self.lanes[waiter])).collect();
        let (name, needed) = match op.kind {
            OpKind::Shuffle(_) => ("gpu.shuffle", self.shuffle_width(waiter)?),
            OpKind::Barrier => ("gpu.barrier", present.len()),
            _ => ("gpu.warp_execute_on_lane_0", present.len()),
        };
        let mut absent = (0..needed).find(|&lane| present.get(lane) != Some(&true));
        let group: Vec<usize> = (0..present.len()).filter(|&lane| present[lane]).collect();
        for &lane in group.iter().filter(|_| matches!(op.kind, OpKind::Shuffle(_))) {
            absent = absent.or((self.shuffle_width(lane)? != needed).then_some(lane));
        }
        if let Some(absent) = absent {
            return Err(Stop::fault(self.site(waiter), FaultCause::Deadlock { op: name, absent: absent as u32 }));
        }
        match op.kind {
            OpKind::Shuffle(mode) => self.shuffle(mode, op, &group),
            OpKind::Barrier => {
                self.memory.barrier();
                group.into_iter().for_each(|lane| self.resume(lane, []));
                Ok(())
            }
            _ => self.enter_warp(),
        }
    }

    fn resume(&mut self, lane: usize, results: impl IntoIterator<Item = Datum>) {
        self.lanes[lane].top_mut().finish(results);
        self.lanes[lane].status = Status::Running;
    }

    fn shuffle_width(&mut self, lane: usize) -> Result<usize, Stop> {
        let d = self.domain;
        let width = self.lanes[lane].top().operands(d).scalar(2);
        self.forbid(lane, d.or(width.poison, d.less(width.value, d.int(1))), "has a width that is not positive")?;
        Ok(width.value.value as usize)
    }

    fn shuffle(&mut self, mode: ShuffleMode, op: &Op, group: &[usize]) -> Result<(), Stop> {
        let d = self.domain;
        let mut results = Vec::new();
        for &lane in group {
            let activation = self.lanes[lane].top();
            let operands = activation.operands(d);
            let shuffle = Shuffle::new(&d, mode, d.int(lane as i128), operands.scalar(1), operands.scalar(2).value);
            let received = make_tile(&mut self.budget, &activation.function.values[op.results[0]], |index| {
                Ok(shuffle.received(&d, |source| offered(&self.lanes, source, 0, index)))
            })?;
            results.push([received, Datum::Scalar(shuffle.validity(&d).into())]);
        }
        group.iter().zip(results).for_each(|(&lane, results)| self.resume(lane, results));
        Ok(())
    }

    fn enter_warp(&mut self) -> Result<(), Stop> {
        let d = self.domain;
        let (op, types) = (self.lanes[0].top().op(), &self.lanes[0].top().function.values);
        let region = &op.regions[0];
        for lane in 0..self.lanes.len() {
            let id = self.lanes[lane].top().operands(d).scalar(0);
            self.forbid(lane, d.or(id.poison, d.differ(id.value, d.int(lane as i128))), "is not given the lane id")?;
        }
        let mut arguments = Vec::new();
        for (position, &argument) in (1..).zip(&region.arguments) {
            let (operand, whole) = (op.operands[position], &types[argument]);
            let piece = types[operand].shape();
            arguments.push(if types[operand] == *whole {
                let first = self.lanes[0].top().get(operand).clone();
                for lane in 1..self.lanes.len() {
                    let pairs = || first.cells().iter().zip(self.lanes[lane].top().get(operand).cells());
                    let mut differs = d.truth(pairs().any(|(a, &b)| !a.agrees_with(b)));
                    differs.doubt = pairs().fold(differs.doubt, |all, (a, b)| all.taint(a.doubt().taint(b.doubt())));
                    if differs.holds {
                        self.forbid(lane, differs, "takes whole a value on which the lanes disagree")?;
                    }
                }
                first
            } else {
                let split = Distribution::between(whole.shape(), piece, self.launch.lanes).expect("it was verified");
                make_tile(&mut self.budget, whole, |index| {
                    let (lane, within) = owner(&d, &split, piece, index);
                    Ok(offered(&self.lanes, lane, position, &within))
                })?
            });
        }
        if !arguments.is_empty() {
            self.memory.barrier();
        }
        self.lanes.iter_mut().for_each(|lane| lane.status = Status::Parked);
        self.lanes[0].status = Status::Running;
        self.lanes[0].top_mut().enter(region, 0, arguments);
        Ok(())
    }

    /// Gives each lane its pieces of what lane 0 yielded.
    pub(super) fn leave_warp(&mut self, yielded: &[Datum]) -> Result<(), Stop> {
        let d = self.domain;
        let (op, types) = (self.lanes[0].top().op(), &self.lanes[0].top().function.values);
        if !yielded.is_empty() {
            self.memory.barrier();
        }
        for lane in 0..self.lanes.len() {
            let mut pieces = Vec::new();
            for ((datum, &inner), &outer) in yielded.iter().zip(op.regions[0].yielded()).zip(&op.results) {
                let (whole, piece) = (types[inner].shape(), types[outer].shape());
                let split = Distribution::between(whole, piece, self.launch.lanes).expect("it was verified");
                pieces.push(if split.is_whole() {
                    datum.clone()
                } else {
                    make_tile(&mut self.budget, &types[outer], |index| {
                        Ok(element_of(datum, whole, &whole_index(&d, &split, piece, d.int(lane as i128), index)))
                    })?
                });
            }
            self.resume(lane, pieces);
        }
        Ok(())
    }
}
