//! The stated limits on input, and the deadline that every phase observes.

use std::time::{Duration, Instant};

/// The largest input file, in bytes.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// The deepest nesting of regions, calls, attributes or affine expressions.
pub const MAX_NESTING: usize = 256;
/// The most axes of a vector or buffer.
pub const MAX_RANK: usize = 32;
/// The most lanes of a warp.
pub const MAX_LANES: u32 = 1024;
/// Vectors have fewer elements than this, buffers fewer bytes, and `index` arguments that serve as a size, bound or
/// address are at most this far from zero.
pub const MAX_EXTENT: i64 = 1 << 48;

/// The moment at which work must stop. The default never comes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deadline(Option<Instant>);

/// A [`Deadline`] has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the time limit was reached")]
pub struct TimedOut;

impl Deadline {
    /// The deadline `budget` from now.
    pub fn after(budget: Duration) -> Self {
        Self(Instant::now().checked_add(budget))
    }

    /// The time left, if there is a limit.
    pub fn remaining(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }

    /// An earlier deadline that leaves all but one `parts`-th of the remaining time to later work.
    pub fn share(self, parts: u32) -> Self {
        self.remaining().map_or(self, |left| Self::after(left / parts))
    }

    /// This deadline, or the one `budget` from now if that is earlier.
    pub fn at_most(self, budget: Duration) -> Self {
        if self.remaining().is_some_and(|left| left <= budget) { self } else { Self::after(budget) }
    }

    /// Fails once the deadline has passed.
    pub fn check(self) -> Result<(), TimedOut> {
        if self.remaining() == Some(Duration::ZERO) { Err(TimedOut) } else { Ok(()) }
    }
}
