//! How a tile is split among the lanes of a warp.

use itertools::Itertools;
use smallvec::SmallVec;

use super::Shape;

/// How one axis is split: lane `l` holds block number `(l / stride) % blocks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AxisSplit {
    /// How many equal, contiguous blocks the axis is cut into.
    pub blocks: i64,
    /// How many consecutive lanes hold the same block.
    pub stride: i64,
}

impl AxisSplit {
    /// Every lane holds the whole axis.
    pub const WHOLE: Self = Self { blocks: 1, stride: 1 };
}

/// The piece of a tile that each lane holds, axis by axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Distribution(pub SmallVec<[AxisSplit; 4]>);

impl Distribution {
    /// Every lane holds the whole tile.
    pub fn whole(rank: usize) -> Self {
        Self(smallvec::smallvec![AxisSplit::WHOLE; rank])
    }

    /// The split that the warp op implies between a whole shape and a lane's, with the last axis varying fastest.
    /// `None` unless the shapes are equal or the pieces tile the whole with one for each of the `lanes`.
    pub fn between(whole: &[i64], piece: &[i64], lanes: u32) -> Option<Self> {
        if whole.len() != piece.len() {
            return None;
        }
        let mut splits = Self::whole(whole.len());
        let mut stride = 1;
        for axis in (0..whole.len()).rev().filter(|&axis| whole[axis] != piece[axis]) {
            if whole[axis] % piece[axis] != 0 {
                return None;
            }
            let blocks = whole[axis] / piece[axis];
            splits.0[axis] = AxisSplit { blocks, stride };
            stride *= blocks;
        }
        (stride == 1 || stride == i64::from(lanes)).then_some(splits)
    }

    /// Every way in which `lanes` lanes can hold pieces of this shape, the warp op's own first. Where there are
    /// fewer pieces than lanes, several lanes hold each.
    pub fn candidates(whole: &[i64], piece: &[i64], lanes: u32) -> Vec<Self> {
        if whole.len() != piece.len() || whole.iter().zip(piece).any(|(whole, piece)| whole % piece != 0) {
            return Vec::new();
        }
        let split_axes = (0..whole.len()).rev().filter(|&axis| whole[axis] != piece[axis]);
        let mut digits: Vec<_> = split_axes.map(|axis| (Some(axis), whole[axis] / piece[axis])).collect();
        let pieces: i64 = digits.iter().map(|&(_, blocks)| blocks).product();
        match (i64::from(lanes) % pieces, i64::from(lanes) / pieces) {
            (0, 1) => {}
            (0, copies) => digits.push((None, copies)),
            _ => return Vec::new(),
        }
        let arrange = |order: Vec<&(Option<usize>, i64)>| {
            let (mut splits, mut stride) = (Self::whole(whole.len()), 1);
            for &(axis, blocks) in order {
                axis.inspect(|&axis| splits.0[axis] = AxisSplit { blocks, stride });
                stride *= blocks;
            }
            splits
        };
        digits.iter().permutations(digits.len()).take(24).map(arrange).collect()
    }

    /// Whether every lane holds the whole tile.
    pub fn is_whole(&self) -> bool {
        self.0.iter().all(|split| split.blocks == 1)
    }

    /// The shape of one lane's piece of a tile of shape `whole`.
    pub fn piece(&self, whole: &[i64]) -> Shape {
        whole.iter().zip(&self.0).map(|(extent, split)| extent / split.blocks).collect()
    }
}
