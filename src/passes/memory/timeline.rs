//! Lifetimes through loops and branches.
//!
//! Ops are numbered in the order of the text, with one moment to read and the next to write. A life has a hole wherever
//! the contents are not needed: in the first arm of a branch if only the second reads them, or in a loop between the
//! last read of a carried tile and the yield that writes it again.

use std::ops::Range;

use super::ranges::Ranges;

/// The place of one op in time.
#[derive(Clone, Copy, Debug)]
pub struct Moment(i64);

impl Moment {
    pub fn reading(self) -> Range<i64> {
        self.0..self.0 + 1
    }

    pub fn writing(self) -> Range<i64> {
        self.0 + 1..self.0 + 2
    }

    pub fn whole(self) -> Range<i64> {
        self.0..self.0 + 2
    }

    pub fn next(self) -> Self {
        Self(self.0 + 2)
    }
}

enum Frame {
    /// The storages from outside that the loop reads, and so needs in every iteration.
    Loop(Vec<usize>),
    /// A region that runs at most once, and the moments that control jumps over to reach it.
    Arm { skipped: Range<i64> },
}

/// When the contents of a storage came about, and inside how many frames.
#[derive(Clone, Copy)]
struct Birth {
    time: i64,
    depth: usize,
}

/// The life of each storage, as a walk in the order of the text finds it.
#[derive(Default)]
pub struct Timeline {
    now: i64,
    frames: Vec<Frame>,
    /// A storage without a birth holds nothing, and needs its bytes only while an op uses it.
    births: Vec<Option<Birth>>,
    pub lives: Vec<Ranges>,
}

impl Timeline {
    pub fn add_storage(&mut self) {
        self.births.push(None);
        self.lives.push(Ranges::default());
    }

    pub fn step(&mut self) -> Moment {
        self.now += 2;
        Moment(self.now - 2)
    }

    /// Later reads of `storage` need what it holds now.
    pub fn define(&mut self, storage: usize) {
        self.births[storage] = Some(Birth { time: self.now, depth: self.frames.len() });
    }

    /// `storage` needs its bytes `during` this time, whatever it held before.
    pub fn hold(&mut self, storage: usize, during: Range<i64>) {
        self.lives[storage].insert(during);
    }

    /// `storage` must keep its contents on every path to here.
    pub fn read(&mut self, storage: usize, during: Range<i64>) {
        let Some(Birth { time, depth }) = self.births[storage] else { return self.hold(storage, during) };
        let frames = &mut self.frames[depth..];
        if let Some(Frame::Loop(needed)) = frames.iter_mut().find(|frame| matches!(frame, Frame::Loop(_))) {
            return needed.push(storage);
        }
        let mut start = time;
        for frame in frames {
            if let Frame::Arm { skipped } = frame {
                self.lives[storage].insert(start..skipped.start);
                start = skipped.end;
            }
        }
        self.hold(storage, start..during.end);
    }

    pub fn enter_loop(&mut self) {
        self.frames.push(Frame::Loop(Vec::new()));
    }

    /// Enters a region of the op at `fork`.
    pub fn enter_arm(&mut self, fork: Moment) {
        self.frames.push(Frame::Arm { skipped: fork.next().0..self.now });
    }

    pub fn leave(&mut self) {
        if let Some(Frame::Loop(needed)) = self.frames.pop() {
            needed.into_iter().for_each(|storage| self.read(storage, self.now - 1..self.now));
        }
    }

    pub fn loop_depth(&self) -> usize {
        self.frames.iter().filter(|frame| matches!(frame, Frame::Loop(_))).count()
    }
}
