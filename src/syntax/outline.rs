//! An index of a module by name, from which the evaluator decides what is worth running.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::ir::Name;
use crate::bloom::BloomFilter;
use crate::model::{FileId, Span};

/// The root of a [`Write`] to a global.
pub const GLOBAL_OBJECT: &str = "window";

#[derive(Debug, Default)]
pub struct Outline {
    /// The number of expressions.
    pub size: usize,
    /// It tests for CommonJS, so it works as a module and as a plain script.
    pub is_universal: bool,
    /// Every use of a variable, property or attribute name.
    pub mentions: Vec<Mention>,
    pub(super) mentioned: BloomFilter<128>,
    pub definitions: Vec<Definition>,
    /// Object literals that have a description of some kind and no `type`, with their keys.
    pub described_objects: Vec<(Mention, Vec<Name>)>,
    /// Strings that are long enough to hold code or that may hold an attribute, each with its end.
    pub code_strings: Vec<(Mention, u32)>,
    /// The calls that are statements of their own.
    pub statement_calls: FxHashSet<Span>,
    /// The scripts that were parsed.
    pub scripts: Vec<Span>,
    /// Each call of a method, with the hash of the method's name.
    pub method_calls: Vec<(u64, Span)>,
    /// Code that may run for many inputs: functions that have parameters, and loops.
    pub reused_code: Vec<Span>,
    /// Variables and properties that a function changes although they outlive it.
    pub shared_state: FxHashSet<Name>,
    pub writes: Vec<Write>,
    /// The top-level functions that give out a variable or a part of one, each with that variable and the keys.
    pub getters: FxHashMap<Name, (Name, Path)>,
    /// For each `a ?? b` and `a || b` between two properties, where the first ends and the second starts.
    pub fallbacks: Vec<(u32, u32)>,
    /// The calls of whose result only the first element is taken, as in `const [a] = f()`.
    pub first_element_calls: Vec<Span>,
    /// Strings such as `"use server"` that open the file.
    pub directives: Vec<Name>,
    /// Names that are assigned as a property of something, such as `PageTools` in `window.PageTools = ...`.
    pub assigned_properties: FxHashSet<Name>,
    /// Sorted offsets at which an imported name is used.
    pub(super) import_uses: Vec<u32>,
    /// Sorted offsets at which a variable is used that is assigned more than once.
    pub(super) unstable_uses: Vec<u32>,
}

pub type Path = smallvec::SmallVec<[Option<Name>; 2]>;

/// The key in a [`Path`] that stands for calling a function.
pub(super) const RESULT: &str = "()";

impl Write {
    /// A write to the result of a getter, as one to the variable that the getter gives out.
    pub fn through(&self, (root, start): &(Name, Path)) -> Option<Write> {
        let rest = self.path.split_first().filter(|(first, _)| first.as_deref() == Some(RESULT))?.1;
        Some(Write { root: root.clone(), path: start.iter().chain(rest).cloned().collect(), ..self.clone() })
    }
}

/// A change to something that outlives the code which makes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Write {
    /// The module in which `root` means the variable.
    pub owner: FileId,
    /// A variable, `this` or [`GLOBAL_OBJECT`].
    pub root: Name,
    /// The keys that lead from the root to what is changed. One that is not known stands for any.
    pub path: Path,
    pub kind: WriteKind,
    pub span: Span,
    pub mention: Mention,
    /// Nothing at the top level.
    pub function: Option<Span>,
    /// The root is a variable of a function around it.
    pub is_local: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WriteKind {
    Assigns,
    /// Adds or removes elements or properties.
    Mutates,
    /// Gives it to a function, which may change anything in it.
    HandsOver,
    /// A template does, with a two-way binding or in a handler. That code is never run.
    Binds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mention {
    pub name: u64,
    pub at: u32,
    /// The innermost definition around it.
    pub owner: Option<u32>,
    /// Written as a member of `this` or `super`.
    pub is_on_this: bool,
}

/// A variable, function, class or method.
#[derive(Debug)]
pub struct Definition {
    pub name: Name,
    /// Where the name can mean this definition.
    pub reach: Range<u32>,
    /// It is a function with a parameter, and so can be given a tool.
    pub takes_input: bool,
    pub is_class_method: bool,
    pub owner: Option<u32>,
}

pub fn name_hash(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

impl Outline {
    pub fn mentions(&self, name: &str) -> bool {
        let hash = name_hash(name);
        self.mentioned.may_hold(hash) && self.mentions.iter().any(|mention| mention.name == hash)
    }

    pub fn uses_import(&self, span: Span) -> bool {
        span.covers_any(&self.import_uses)
    }

    pub fn uses_unstable_variable(&self, span: Span) -> bool {
        span.covers_any(&self.unstable_uses)
    }

    pub(super) fn uses_of<'n>(&self, names: impl Iterator<Item = &'n Name>) -> Vec<u32> {
        let hashes: FxHashSet<u64> = names.map(|name| name_hash(name)).collect();
        let filter: BloomFilter<16> = hashes.iter().copied().collect();
        let is_use = |it: &&Mention| filter.may_hold(it.name) && hashes.contains(&it.name);
        let mut uses: Vec<u32> = self.mentions.iter().filter(is_use).map(|it| it.at).collect();
        uses.sort_unstable();
        uses
    }
}
