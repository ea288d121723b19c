//! The relevance slice: which parts of a module can lead to what the host looks for. Only those are entered without a caller.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::bloom::BloomFilter;
use crate::eval::budget::{MOST_NAMES, NEAREST_CALLERS};
use crate::model::Span;
use crate::syntax::ir::Name;
use crate::syntax::{Definition, Mention, Outline, Write, WriteKind, name_hash};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Slice {
    /// Sorted offsets of the mentions that matter.
    offsets: Vec<u32>,
    /// The top-level names and methods whose definitions hold such a mention.
    pub names: FxHashSet<Name>,
    /// Hashes of the names that matter and that the module uses itself.
    used: FxHashSet<u64>,
    /// Indexes of the imports that are loaded even if nothing reads them.
    pub eager_imports: FxHashSet<usize>,
    /// Whether the host looks for something in this module, and not only for values that others use.
    pub is_wanted: bool,
    /// Whether its uncalled functions are worth entering again with what an importer has given the module.
    pub runs_for_importers: bool,
    /// Its writes are followed, and so its uncalled functions are entered whoever loads it.
    pub has_followed_writes: bool,
    /// By their root: the writes to the module's variables that may happen without being run.
    pub(super) unseen_writes: FxHashMap<Name, Vec<Write>>,
    is_everything: bool,
}

/// The mentions of a name that may mean one definition.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Reach {
    range: Range<u32>,
    is_only_on_this: bool,
}

impl Reach {
    const ALL: Self = Self { range: 0..u32::MAX, is_only_on_this: false };

    /// Every class has an `init` or a `render`. Such a method is given nothing by its caller, and whoever holds an
    /// instance is in the slice through the class's name, so the same name on another object is not followed.
    fn of(definition: &Definition) -> Self {
        Self { range: definition.reach.clone(), is_only_on_this: definition.is_class_method && !definition.takes_input }
    }
}

impl Slice {
    /// Starts from the mentions of `seeds` and from `places`, and spreads to the uses of whatever holds one.
    pub fn new<'s>(outline: &Outline, seeds: impl Iterator<Item = &'s str>, places: &[Mention]) -> Self {
        let mut slice = Slice::default();
        let mut reached = vec![false; outline.definitions.len()];
        let mut wanted: FxHashMap<u64, Vec<Reach>> = seeds.map(|seed| (name_hash(seed), vec![Reach::ALL])).collect();
        let (mut found, mut sought) = (places.to_vec(), FxHashSet::default());
        for distance in 0.. {
            if wanted.is_empty() && found.is_empty() || distance > NEAREST_CALLERS && sought.len() > MOST_NAMES {
                break;
            }
            let filter: BloomFilter<16> = wanted.keys().copied().collect();
            for mention in outline.mentions.iter().filter(|it| filter.may_hold(it.name)) {
                for reach in wanted.get(&mention.name).into_iter().flatten().filter(|it| it.range.contains(&mention.at))
                {
                    slice.used.insert(mention.name);
                    if mention.is_on_this || !reach.is_only_on_this {
                        found.push(*mention);
                        break;
                    }
                }
            }
            wanted.clear();
            for mention in found.drain(..) {
                slice.offsets.push(mention.at);
                let mut owner = mention.owner;
                while let Some(index) = owner.filter(|&index| !std::mem::replace(&mut reached[index as usize], true)) {
                    let definition = &outline.definitions[index as usize];
                    let (name, reach) = (name_hash(&definition.name), Reach::of(definition));
                    if reach.range == Reach::ALL.range {
                        slice.names.insert(definition.name.clone());
                    }
                    if sought.insert((name, reach.clone())) {
                        wanted.entry(name).or_default().push(reach);
                    }
                    owner = definition.owner;
                }
            }
        }
        slice.offsets.sort_unstable();
        slice
    }

    /// Takes in the writes that are not followed, from this module and from others.
    pub fn add_writes<'w>(&mut self, writes: impl Iterator<Item = &'w Write>) {
        for write in writes {
            let is_run = self.runs(write);
            let same_root = self.unseen_writes.get(&write.root).map_or(&[][..], Vec::as_slice);
            let is_known = |it: &Write| write.root != "this" && (&it.path, it.kind) == (&write.path, write.kind);
            if !is_run && !same_root.iter().take(MOST_NAMES).any(is_known) {
                self.unseen_writes.entry(write.root.clone()).or_default().push(write.clone());
            }
        }
    }

    /// Whether a write happens only where the evaluation sees it.
    pub fn runs(&self, write: &Write) -> bool {
        match write.function {
            _ if write.span.file != write.owner || write.kind == WriteKind::Binds => false,
            None => true,
            // Nothing outside can call a function that writes to the variables of another.
            Some(function) => {
                write.is_local && self.covers(function) || write.kind == WriteKind::HandsOver && self.covers(write.span)
            }
        }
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
