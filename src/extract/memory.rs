//! Work that stays good until a file that it read is edited.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::page::Visit;
use super::search::{Interest, Providers};
use crate::cache::Cache;
use crate::eval::Focus;
use crate::model::FileId;

/// A file is visited again when the search widens, and each of those visits is worth keeping.
const MOST_VISITS_KEPT: usize = 8;

/// An entry file, and whether shapes are asked for.
type Request = (FileId, bool);

#[derive(Default)]
pub struct Memory {
    pub(super) focuses: Cache<(FileId, Option<Arc<Interest>>), Arc<Focus>>,
    visits: Mutex<FxHashMap<Request, Vec<Arc<Visit>>>>,
}

/// All that a visit learnt from outside. With the same inputs it would come out the same.
#[derive(Default)]
pub struct Inputs {
    pub files: Vec<FileId>,
    pub focuses: Vec<(FileId, Arc<Focus>)>,
    pub providers: Arc<Providers>,
}

impl Memory {
    pub fn forget(&mut self, edited: FileId) {
        self.focuses.retain(|(file, _)| *file != edited);
        for visits in self.visits.get_mut().expect("no thread panics while it holds the lock").values_mut() {
            visits.retain(|visit| !visit.inputs.files.contains(&edited));
        }
    }

    /// An earlier visit whose inputs still hold, or else a new one.
    pub(super) fn visit(
        &self,
        key: Request,
        holds: impl Fn(&Inputs) -> bool,
        make: impl FnOnce() -> Visit,
    ) -> Arc<Visit> {
        let visits = || self.visits.lock().expect("no thread panics while it holds the lock");
        let earlier = visits().get(&key).cloned().unwrap_or_default();
        earlier.into_iter().find(|visit| holds(&visit.inputs)).unwrap_or_else(|| {
            let (visit, mut visits) = (Arc::new(make()), visits());
            let kept = visits.entry(key).or_default();
            kept.insert(0, visit.clone());
            kept.truncate(MOST_VISITS_KEPT);
            visit
        })
    }
}
