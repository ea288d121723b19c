//! The memory for oxc's tree. Each thread reuses its own, since fresh pages cost more than parsing into them.

use std::cell::Cell;
use std::ops::Deref;

use oxc_allocator::Allocator;

/// What a bundle needed is given back.
const LARGEST_KEPT: usize = 1 << 20;

thread_local! {
    static SPARE: Cell<Option<Allocator>> = const { Cell::new(None) };
}

pub struct Lent(Allocator);

impl Default for Lent {
    fn default() -> Self {
        Self(SPARE.take().unwrap_or_default())
    }
}

impl Deref for Lent {
    type Target = Allocator;

    fn deref(&self) -> &Allocator {
        &self.0
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if self.0.capacity() <= LARGEST_KEPT {
            self.0.reset();
            SPARE.set(Some(std::mem::take(&mut self.0)));
        }
    }
}
