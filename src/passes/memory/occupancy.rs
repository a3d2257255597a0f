//! Which addresses are taken when: a segment tree over time, so that no list of all conflicts is ever built.

use std::ops::Range;

use smallvec::SmallVec;

use super::ranges::Ranges;

/// The nodes are numbered as in a heap. Each stands for a span of time.
pub struct Occupancy {
    /// The moments at which some life starts or ends. A leaf is the span from one to the next.
    moments: Vec<i64>,
    /// The addresses that were taken for all of a node's span, but not for all of its parent's.
    throughout: Vec<Ranges>,
    /// The addresses that are entered at a node or below it.
    somewhere: Vec<Ranges>,
}

type Nodes = SmallVec<[usize; 32]>;

impl Occupancy {
    /// An empty memory, in which only `lives` may take addresses or ask about them.
    pub fn new<'a>(lives: impl Iterator<Item = &'a Ranges>) -> Self {
        let mut moments: Vec<_> = lives.flat_map(Ranges::iter).flat_map(|span| [span.start, span.end]).collect();
        moments.sort_unstable();
        moments.dedup();
        let nodes = vec![Ranges::default(); 2 * moments.len().next_power_of_two()];
        Self { moments, throughout: nodes.clone(), somewhere: nodes }
    }

    /// The nodes that make up a span, and those that reach into it from outside.
    fn nodes(&self, span: Range<i64>) -> (Nodes, Nodes) {
        let leaf = |moment| self.throughout.len() / 2 + self.moments.partition_point(|&other| other < moment);
        let (first, end) = (leaf(span.start), leaf(span.end));
        let (mut inside, mut around) = (Nodes::new(), Nodes::new());
        for level in 0..=first.ilog2() {
            let (low, high) = (first.div_ceil(1 << level), end >> level);
            if low < high {
                inside.extend([(low % 2 == 1).then_some(low), (high % 2 == 1).then(|| high - 1)].into_iter().flatten());
            }
            around.extend([first, end].into_iter().filter(|edge| edge % (1 << level) != 0).map(|edge| edge >> level));
        }
        (inside, around)
    }

    pub fn take(&mut self, life: &Ranges, addresses: &Range<i64>) {
        for span in life.iter() {
            let (inside, around) = self.nodes(span);
            inside.iter().for_each(|&node| self.throughout[node].insert(addresses.clone()));
            inside.iter().chain(&around).for_each(|&node| self.somewhere[node].insert(addresses.clone()));
        }
    }

    fn sets(&self, life: &Ranges) -> impl Iterator<Item = &Ranges> {
        life.iter().flat_map(|span| {
            let (inside, around) = self.nodes(span);
            let inside = inside.into_iter().map(|node| &self.somewhere[node]);
            inside.chain(around.into_iter().map(|node| &self.throughout[node]))
        })
    }

    /// The addresses that are taken at some moment of `life`.
    pub fn taken(&self, life: &Ranges) -> Ranges {
        let mut taken = Ranges::default();
        taken.extend(self.sets(life).flat_map(Ranges::iter));
        taken
    }

    pub fn is_free(&self, life: &Ranges, addresses: &Range<i64>) -> bool {
        !self.sets(life).any(|set| set.touches(addresses))
    }
}
