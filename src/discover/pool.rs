//! Keeps equal tools once. Thousands of pages may load the script that makes them.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::model::{Span, Tool};
use crate::syntax::name_hash;

/// Each is compared in turn, so any further readings of one tool are not shared.
const MOST_READINGS: usize = 8;

/// Where a tool is named and registered, and the hash of its name.
type Key = (Span, Option<Span>, Option<u64>);

#[derive(Default)]
pub struct Pool(Mutex<FxHashMap<Key, Vec<Arc<Tool>>>>);

impl Pool {
    /// The run, with each of its tools replaced by an equal one that an earlier run found.
    pub fn share(&self, mut run: crate::extract::Run) -> crate::extract::Run {
        for registration in &mut run.registrations {
            registration.tool = self.earlier(&registration.tool).unwrap_or_else(|| registration.tool.clone());
        }
        run
    }

    /// An equal tool that was added earlier. Without one, this one is added.
    pub fn earlier(&self, tool: &Arc<Tool>) -> Option<Arc<Tool>> {
        let key = (tool.anchor, tool.registrations.first().copied(), tool.exact_name().map(name_hash));
        let mut tools = self.0.lock().expect("no thread panics while it holds the lock");
        let readings = tools.entry(key).or_default();
        let earlier = readings.iter().find(|it| Arc::ptr_eq(it, tool) || *it == tool).cloned();
        if earlier.is_none() && readings.len() < MOST_READINGS {
            readings.push(tool.clone());
        }
        earlier
    }
}
