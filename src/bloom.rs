/// A Bloom filter with one hash. It tells at a glance that a hash is not in a set, so that most searches need never start.
#[derive(Clone, Copy, Debug)]
pub struct BloomFilter<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Default for BloomFilter<WORDS> {
    fn default() -> Self {
        Self([0; WORDS])
    }
}

impl<const WORDS: usize> BloomFilter<WORDS> {
    pub fn add(&mut self, hash: u64) {
        self.0[(hash / 64) as usize % WORDS] |= 1 << (hash % 64);
    }

    pub fn may_hold(&self, hash: u64) -> bool {
        self.0[(hash / 64) as usize % WORDS] & (1 << (hash % 64)) != 0
    }
}

impl<const WORDS: usize> FromIterator<u64> for BloomFilter<WORDS> {
    fn from_iter<I: IntoIterator<Item = u64>>(hashes: I) -> Self {
        let mut filter = Self::default();
        hashes.into_iter().for_each(|hash| filter.add(hash));
        filter
    }
}
