//! Which parts of a module can lead to what the host looks for. Only those are entered without a caller.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::Span;
use crate::syntax::ir::Name;
use crate::syntax::{Mention, Outline, name_hash};

#[derive(Debug, Default)]
pub struct Focus {
    /// Sorted offsets of the mentions that matter.
    offsets: Vec<u32>,
    /// The top-level names and methods whose definitions hold such a mention.
    pub names: FxHashSet<Name>,
    /// Hashes of the names that matter and that the module uses itself.
    used: FxHashSet<u64>,
    /// Indexes of the imports that are loaded even if nothing reads them.
    pub eager_imports: Vec<usize>,
    /// Whether the host looks for something in this module, and not only for values that others use.
    pub is_wanted: bool,
    is_everything: bool,
}

impl Focus {
    /// Starts from the mentions of `seeds` and from `places`, and spreads to the uses of whatever holds one.
    pub fn new<'s>(outline: &Outline, seeds: impl Iterator<Item = &'s str>, places: &[Mention]) -> Self {
        let mut focus = Focus::default();
        let mut reached = vec![false; outline.definitions.len()];
        let everywhere = || std::iter::once(0..u32::MAX).collect();
        let mut wanted: FxHashMap<u64, Vec<Range<u32>>> = seeds.map(|seed| (name_hash(seed), everywhere())).collect();
        let mut found = places.to_vec();
        while !wanted.is_empty() {
            let is_wanted =
                |m: &&Mention| wanted.get(&m.name).is_some_and(|all| all.iter().any(|it| it.contains(&m.at)));
            found.extend(outline.mentions.iter().filter(is_wanted));
            wanted.clear();
            for mention in found.drain(..) {
                focus.offsets.push(mention.at);
                focus.used.insert(mention.name);
                let mut owner = mention.owner;
                while let Some(index) = owner.filter(|&index| !std::mem::replace(&mut reached[index as usize], true)) {
                    let definition = &outline.definitions[index as usize];
                    if definition.reach.end != u32::MAX || focus.names.insert(definition.name.clone()) {
                        wanted.entry(name_hash(&definition.name)).or_default().push(definition.reach.clone());
                    }
                    owner = definition.owner;
                }
            }
        }
        focus.offsets.sort_unstable();
        focus
    }

    pub fn everything() -> Self {
        Self { is_everything: true, ..Self::default() }
    }

    pub fn is_somewhere(&self) -> bool {
        !self.offsets.is_empty()
    }

    pub fn covers(&self, span: Span) -> bool {
        self.is_everything || span.covers_any(&self.offsets)
    }

    pub fn is_used(&self, name: &str) -> bool {
        self.used.contains(&name_hash(name))
    }
}
