//! How a tile is split among the lanes of a warp.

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

    /// Whether every lane holds the whole tile.
    pub fn is_whole(&self) -> bool {
        self.0.iter().all(|split| split.blocks == 1)
    }

    /// The shape of one lane's piece of a tile of shape `whole`.
    pub fn piece(&self, whole: &[i64]) -> Shape {
        whole.iter().zip(&self.0).map(|(extent, split)| extent / split.blocks).collect()
    }
}
