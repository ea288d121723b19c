use std::hash::Hash;
use std::sync::RwLock;

use rustc_hash::FxHashMap;

/// Answers that threads share. No lock is held while one is worked out, so that work may use the cache too.
pub struct Cache<K, V>(RwLock<FxHashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    /// Of two threads that work out an answer at once, both get the first.
    pub fn get(&self, key: K, work_out: impl FnOnce() -> V) -> V {
        let known = self.0.read().expect("no thread panics while it holds the lock").get(&key).cloned();
        known.unwrap_or_else(|| {
            let answer = work_out();
            self.0.write().expect("no thread panics while it holds the lock").entry(key).or_insert(answer).clone()
        })
    }

    pub fn into_values(self) -> impl Iterator<Item = V> {
        self.0.into_inner().expect("no thread panics while it holds the lock").into_values()
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&K) -> bool) {
        self.0.get_mut().expect("no thread panics while it holds the lock").retain(|key, _| keeps(key));
    }
}
