//! The names that are visible at a statement.

use rustc_hash::{FxHashMap, FxHashSet};

use super::item::Item;

#[derive(Default)]
pub struct Scope<'a> {
    visible: FxHashMap<&'a str, Item>,
    /// Each binding in order, with what it hid.
    history: Vec<(&'a str, Option<Item>)>,
    expired: FxHashSet<&'a str>,
}

/// The names that a region bound, each once and with its last meaning.
pub type Bindings<'a> = Vec<(&'a str, Item)>;

impl<'a> Scope<'a> {
    pub fn get(&self, name: &str) -> Option<&Item> {
        self.visible.get(name)
    }

    pub fn bind(&mut self, name: &'a str, item: Item) {
        self.history.push((name, self.visible.insert(name, item)));
    }

    /// Whether a region that has ended bound the name.
    pub fn has_expired(&self, name: &str) -> bool {
        self.expired.contains(name)
    }

    /// A point to [`Self::rewind`] to.
    pub fn mark(&self) -> usize {
        self.history.len()
    }

    /// Undoes the bindings since `mark`.
    pub fn rewind(&mut self, mark: usize) -> Bindings<'a> {
        let mut seen = FxHashSet::default();
        let mut bindings = Vec::new();
        for (name, hidden) in self.history.drain(mark..).rev() {
            let last = match hidden {
                Some(item) => self.visible.insert(name, item),
                None => self.visible.remove(name),
            };
            self.expired.insert(name);
            bindings.extend(last.filter(|_| seen.insert(name)).map(|item| (name, item)));
        }
        bindings.reverse();
        bindings
    }
}
