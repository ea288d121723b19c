//! The memory of one evaluation. Values point into it and into the IR, so they cost nothing to copy or to drop.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::Arc;

use bumpalo::Bump;

use crate::eval::budget::LARGEST_ARENA;
use crate::model::Literal;
use crate::syntax::ir::Module;

#[derive(Default)]
pub struct Arena {
    bump: Bump,
    held_outside: Cell<usize>,
    modules: typed_arena::Arena<Arc<Module>>,
    slices: typed_arena::Arena<Arc<crate::eval::Slice>>,
    literals: typed_arena::Arena<Arc<Literal>>,
}

impl Arena {
    pub(in crate::eval) fn keep<T: Copy>(&self, value: T) -> &T {
        self.bump.alloc_with(|| value)
    }

    pub(in crate::eval) fn keep_each<T: Copy>(&self, values: impl ExactSizeIterator<Item = T>) -> &[T] {
        self.bump.alloc_slice_fill_iter(values)
    }

    pub(in crate::eval) fn keep_all<T: Copy>(&self, values: &[T]) -> &[T] {
        self.keep_each(values.iter().copied())
    }

    pub fn keep_text<'a>(&'a self, text: impl Into<Cow<'a, str>>) -> &'a str {
        match text.into() {
            Cow::Borrowed(kept) => kept,
            Cow::Owned(text) => self.copy_text(&text),
        }
    }

    pub(in crate::eval) fn copy_text(&self, text: &str) -> &str {
        self.bump.alloc_str(text)
    }

    pub(in crate::eval) fn keep_module(&self, module: Arc<Module>) -> &Module {
        self.modules.alloc(module)
    }

    pub(in crate::eval) fn keep_slice(&self, slice: Arc<crate::eval::Slice>) -> &crate::eval::Slice {
        self.slices.alloc(slice)
    }

    pub(in crate::eval) fn keep_literal(&self, literal: Arc<Literal>) -> &Arc<Literal> {
        self.literals.alloc(literal)
    }

    /// Counts bytes that last as long, and that the limit on steps does not bound. Four times as many are allowed.
    pub fn note_outside(&self, bytes: usize) {
        self.held_outside.update(|held| held + bytes / 4);
    }

    pub fn is_full(&self) -> bool {
        self.bump.allocated_bytes() - self.bump.chunk_capacity() + self.held_outside.get() > LARGEST_ARENA
    }
}
