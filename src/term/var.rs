//! Variables. There are few, and each use of a kind takes the same one, so that terms built apart come out equal.

/// What a variable stands for. Each `Other` kind is a second copy, for questions about two accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Lane,
    OtherLane,
    /// The position along one axis of a tile.
    Axis(usize),
    OtherAxis(usize),
    /// One digit of a lane number.
    Digit(usize),
    /// The number of the iteration of a loop at this depth.
    Iteration(usize),
    OtherIteration(usize),
    /// The variable of a fold, at a level below [`Slot::BOUND_LEVELS`].
    Bound(usize),
}

impl Slot {
    pub const BOUND_LEVELS: usize = 32;

    pub fn set(self) -> VarSet {
        match self {
            Self::Lane => VarSet::LANE,
            Self::Axis(_) => VarSet::AXES,
            Self::Digit(_) => VarSet::DIGITS,
            Self::Iteration(_) => VarSet::ITERATIONS,
            Self::OtherLane | Self::OtherAxis(_) => VarSet::OTHER_ELEMENT,
            Self::OtherIteration(_) => VarSet::OTHER_ITERATIONS,
            Self::Bound(level) => VarSet(1 << (32 + level)),
        }
    }
}

/// A set of kinds of variable, in which each level of [`Slot::Bound`] is a kind of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VarSet(u64);

impl VarSet {
    pub const NONE: Self = Self(0);
    pub const LANE: Self = Self(1);
    pub const AXES: Self = Self(2);
    pub const DIGITS: Self = Self(4);
    pub const ITERATIONS: Self = Self(8);
    pub const OTHER_ELEMENT: Self = Self(16);
    pub const OTHER_ITERATIONS: Self = Self(32);
    /// The variables that range over the elements of one access.
    pub const ELEMENT: Self = Self(Self::LANE.0 | Self::AXES.0 | Self::DIGITS.0);
    pub const ALL: Self = Self(u64::MAX);

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The lowest level for a new bound variable that captures none of this set.
    pub fn unused_level(self) -> Option<usize> {
        Some((self.0 >> 32).trailing_ones() as usize).filter(|&level| level < Slot::BOUND_LEVELS)
    }
}

impl std::ops::BitOr for VarSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
