//! Everything that a run takes from outside, as a seeded function with some values pinned, so that it stays small
//! however large the buffers are.

use std::{
    collections::BTreeMap,
    hash::{Hash, Hasher},
};

use crate::{
    ir::ScalarType,
    semantics::{launch::Side, view::StorageId},
};

/// Where a tile of input comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Source {
    /// A scalar or vector parameter. A uniform one is lane 0's.
    Argument { position: usize, lane: u32 },
    /// The initial contents of a buffer.
    Buffer(StorageId),
    /// What a lane's call number `call` of an unknown op gives: its results, then the contents it leaves in each operand.
    Call { lane: u32, call: usize, slot: usize },
}

/// The kind of values that stand wherever none is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Fill {
    /// Whole numbers that count up through each buffer, so that a value shows where it came from.
    #[default]
    Counting,
    /// Whole numbers from -4 to 4.
    Small,
    /// Whole numbers from 1 to 4.
    Positive,
    /// Any integers, and fractions between -2 and 2.
    Random,
    /// Zeros, ones, extremes, infinities and NaN.
    Boundary,
    /// Zero everywhere.
    Zeros,
    /// One everywhere.
    Ones,
}

/// The given values of one [`Source`].
#[derive(Clone, Debug, Default)]
pub struct Pinned {
    /// The value of every element that is not listed.
    pub rest: Option<i64>,
    /// Values by row-major position.
    pub elements: BTreeMap<i64, i64>,
}

#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub seed: u64,
    pub fill: Fill,
    pub pinned: BTreeMap<Source, Pinned>,
    /// The extents of each buffer.
    pub shapes: BTreeMap<StorageId, Vec<i64>>,
    /// The byte address of each buffer that lies in the one shared heap. The others overlap nothing.
    pub addresses: BTreeMap<StorageId, i64>,
}

impl Environment {
    /// A pseudo-random number that depends on the seed and on `key` alone.
    pub fn draw(&self, key: impl Hash) -> u64 {
        let mut hasher = Mixer(self.seed);
        key.hash(&mut hasher);
        hasher.finish()
    }

    pub fn pin(&mut self, source: Source, element: i64, pattern: i64) {
        self.pinned.entry(source).or_default().elements.insert(element, pattern);
    }

    pub fn pinned(&self, source: Source, element: i64) -> Option<i64> {
        let pinned = self.pinned.get(&source)?;
        pinned.elements.get(&element).copied().or(pinned.rest)
    }

    /// The bit pattern of one element. `is_scalar` tells that it is a whole value, which may well be a bound.
    pub fn element(&self, source: Source, element: i64, ty: ScalarType, is_scalar: bool) -> i64 {
        let generated = || self.generate(source, element, ty, is_scalar);
        ty.truncate(self.pinned(source, element).unwrap_or_else(generated))
    }

    /// What unwritten memory happens to hold, which differs between the sides.
    pub fn garbage(&self, side: Side, storage: StorageId, cell: i64) -> i64 {
        self.draw((side == Side::After, storage.0 as u64, cell)) as i64
    }

    fn generate(&self, source: Source, element: i64, ty: ScalarType, is_scalar: bool) -> i64 {
        let ordinal = match source {
            Source::Argument { position, lane } => 50 * position as i64 + 7 * i64::from(lane),
            Source::Buffer(storage) => 1000 * storage.0 as i64,
            Source::Call { lane, call, slot } => 500 + 300 * call as i64 + 70 * slot as i64 + 13 * i64::from(lane),
        };
        let random = self.draw((ordinal, element));
        let may_be_address = ty == ScalarType::Index || (is_scalar && ty.float().is_none());
        let whole = match self.fill {
            Fill::Zeros => 0,
            Fill::Ones => 1,
            _ if ty == ScalarType::BOOL => (random % 2) as i64,
            Fill::Small => (random % 9) as i64 - 4,
            Fill::Positive => (random % 4) as i64 + 1,
            Fill::Boundary if ty != ScalarType::Index => return boundary(ty, random),
            _ if may_be_address => (random % 8) as i64,
            Fill::Random | Fill::Boundary => {
                return ty.float().map_or(random as i64, |format| format.encode(random as i64 as f64 / 2f64.powi(62)));
            }
            Fill::Counting => ordinal + element + 1,
        };
        ty.float().map_or(whole, |format| format.encode(whole as f64))
    }
}

fn boundary(ty: ScalarType, random: u64) -> i64 {
    let least = -1i64 << (ty.bits() - 1);
    let choices = match ty.float() {
        None => [0, 1, -1, 2, least, !least, least + 1, i64::from(ty.bits())],
        Some(format) => {
            let [one, minus_one, infinity, nan] = [1.0, -1.0, f64::INFINITY, f64::NAN].map(|x| format.encode(x));
            [0, least, one, minus_one, infinity, infinity | least, nan, infinity - 1]
        }
    };
    choices[(random % 8) as usize]
}

/// SplitMix64 over the words of a key. Saved inputs depend on it, so it cannot be a library's unspecified hash.
struct Mixer(u64);

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_i64(&mut self, word: i64) {
        self.write_u64(word as u64);
    }

    fn write_u64(&mut self, word: u64) {
        let mut z = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15).wrapping_add(word.wrapping_mul(0xd1b5_4a32_d192_ed03));
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        self.0 = z ^ (z >> 31);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
