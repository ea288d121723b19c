//! Work that stays good until a file that it read is edited.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::cache::Cache;
use crate::discover::search::Interest;
use crate::eval::Slice;
use crate::extract::{Inputs, Run};
use crate::model::FileId;

/// A file is visited again when the search widens, and each of those runs is worth keeping.
const MOST_RUNS_KEPT: usize = 8;

/// An entry file, and whether shapes are asked for.
type Request = (FileId, bool);

#[derive(Default)]
pub struct RunCache {
    pub(super) slices: Cache<(FileId, Option<Arc<Interest>>), Arc<Slice>>,
    runs: Mutex<FxHashMap<Request, Vec<Arc<Run>>>>,
}

impl RunCache {
    pub fn forget(&mut self, edited: FileId) {
        self.slices.retain(|(file, _)| *file != edited);
        for runs in self.runs.get_mut().expect("no thread panics while it holds the lock").values_mut() {
            runs.retain(|run| !run.inputs.files.contains(&edited));
        }
    }

    /// An earlier run whose inputs still hold, or else a new one.
    pub(super) fn run(&self, key: Request, holds: impl Fn(&Inputs) -> bool, make: impl FnOnce() -> Run) -> Arc<Run> {
        let runs = || self.runs.lock().expect("no thread panics while it holds the lock");
        let earlier = runs().get(&key).cloned().unwrap_or_default();
        earlier.into_iter().find(|run| holds(&run.inputs)).unwrap_or_else(|| {
            let (run, mut runs) = (Arc::new(make()), runs());
            let kept = runs.entry(key).or_default();
            kept.insert(0, run.clone());
            kept.truncate(MOST_RUNS_KEPT);
            run
        })
    }
}
