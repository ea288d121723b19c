//! The variables of a scope and the properties of an object.

use hashbrown::HashTable;

use crate::bloom::BloomFilter;
use crate::syntax::name_hash;

/// Up to this many entries, a search is quicker than an index, which costs an allocation.
const MOST_UNINDEXED: usize = 12;

/// A map that keeps the order of insertion. Nearly all of them are tiny.
#[derive(Clone, Debug)]
pub struct NameMap<'a, V> {
    entries: Vec<(u64, &'a str, V)>,
    filter: BloomFilter<1>,
    index: Option<Box<HashTable<usize>>>,
}

/// A name that is hashed once, to be looked for in a chain of maps.
#[derive(Clone, Copy)]
pub struct Sought<'s>(u64, &'s str);

impl<'s> From<&'s str> for Sought<'s> {
    fn from(name: &'s str) -> Self {
        Self(name_hash(name), name)
    }
}

impl<V> Default for NameMap<'_, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), filter: BloomFilter::default(), index: None }
    }
}

impl<'a, V> NameMap<'a, V> {
    #[inline(always)]
    fn position(&self, Sought(hash, name): Sought) -> Option<usize> {
        let is_it = |entry: &(u64, &'a str, V)| entry.0 == hash && (std::ptr::eq(entry.1, name) || entry.1 == name);
        match &self.index {
            _ if !self.filter.may_hold(hash) => None,
            Some(index) => index.find(hash, |&at| is_it(&self.entries[at])).copied(),
            None => self.entries.iter().rposition(is_it),
        }
    }

    #[inline(always)]
    pub fn find(&self, name: Sought) -> Option<&V> {
        self.position(name).map(|at| &self.entries[at].2)
    }

    pub fn get(&self, name: &str) -> Option<&V> {
        self.find(name.into())
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    #[inline]
    pub fn insert(&mut self, name: &'a str, value: V) {
        let sought = Sought::from(name);
        if let Some(at) = self.position(sought) {
            self.entries[at].2 = value;
            return;
        }
        self.entries.push((sought.0, name, value));
        self.filter.add(sought.0);
        if self.len() > MOST_UNINDEXED {
            self.extend_index();
        }
    }

    fn extend_index(&mut self) {
        let entries = &self.entries;
        let index = self.index.get_or_insert_with(|| Box::new(HashTable::with_capacity(entries.capacity())));
        for at in index.len()..entries.len() {
            index.insert_unique(entries[at].0, at, |&at| entries[at].0);
        }
    }

    /// Keeps its memory.
    pub fn clear(&mut self) {
        self.entries.clear();
        (self.filter, self.index) = Default::default();
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn reserve(&mut self, more: usize) {
        // Most objects never grow past the literal that made them.
        if self.entries.is_empty() { self.entries.reserve_exact(more) } else { self.entries.reserve(more) }
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&str) -> bool) {
        self.entries.retain(|(_, name, _)| keeps(name));
        if self.index.take().is_some() {
            self.extend_index();
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'a str, &V)> + Clone {
        self.entries.iter().map(|(_, name, value)| (*name, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.iter().map(|(name, _)| name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_values_survive_growing_and_shrinking() {
        let names: Vec<String> = (0..40).chain([7]).map(|number| format!("k{number}")).collect();
        let mut map = NameMap::default();
        names.iter().enumerate().for_each(|(value, name)| map.insert(name, value));
        assert_eq!((map.get("k7"), map.get("k39"), map.get("k40")), (Some(&40), Some(&39), None));
        map.retain(|name| name.len() == 3);
        assert_eq!((map.get("k7"), map.get("k39")), (None, Some(&39)));
        map.retain(|name| name.ends_with('5'));
        assert_eq!(map.keys().collect::<Vec<_>>(), ["k15", "k25", "k35"]);
    }
}
