//! A file's text, and its lines.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use crate::cache::Cache;
use crate::syntax::LARGEST_FILE;
use crate::syntax::ir::Name;

const CONTINUATION_BYTES: Range<u8> = 0x80..0xc0;
/// Even in UTF-16, this many bytes are more text than is ever parsed.
pub(super) const LARGEST_READ: u64 = 2 * LARGEST_FILE as u64 + 4;

/// A line and a column, both counted from 1. Columns count Unicode code points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

pub struct Source {
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
    /// The number of characters before each block.
    block_starts: OnceLock<Vec<usize>>,
    words: Cache<Name, bool>,
}

/// The text, or else enough of it to be refused as too large.
pub(super) fn read_source(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(LARGEST_READ) as usize);
    file.take(LARGEST_READ).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Source {
    pub fn new(text: String) -> Self {
        Self { text, line_starts: OnceLock::new(), block_starts: OnceLock::new(), words: Cache::default() }
    }

    /// The text is searched once for each word, however many of its tools ask.
    pub fn holds(&self, word: &str) -> bool {
        self.words.get(word.into(), || memchr::memmem::find(self.text.as_bytes(), word.as_bytes()).is_some())
    }

    fn line_starts(&self) -> &[usize] {
        let bytes = self.text.as_bytes();
        let ends_line = |&at: &usize| !bytes[at..].starts_with(b"\r\n");
        let after_breaks = || memchr::memchr2_iter(b'\n', b'\r', bytes).filter(ends_line).map(|at| at + 1);
        self.line_starts.get_or_init(|| std::iter::once(0).chain(after_breaks()).collect())
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_at(offset);
        let line_start = self.line_starts()[line - 1];
        Position { line, column: self.characters_before(offset) - self.characters_before(line_start) + 1 }
    }

    /// Counted in blocks, since one minified line may hold every finding.
    fn characters_before(&self, offset: usize) -> usize {
        const BLOCK: usize = 256;
        let bytes = self.text.as_bytes();
        let count = |bytes: &[u8]| bytes.iter().filter(|byte| !CONTINUATION_BYTES.contains(*byte)).count();
        let block_starts = self.block_starts.get_or_init(|| {
            let counts = bytes.chunks(BLOCK).map(count).chain([0]);
            counts.scan(0, |total, count| Some(std::mem::replace(total, *total + count))).collect()
        });
        block_starts[offset / BLOCK] + count(&bytes[offset - offset % BLOCK..offset])
    }

    /// The bytes of a line, without its line break.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let start = self.line_starts()[line - 1];
        let end = self.line_starts().get(line).copied().unwrap_or(self.text.len());
        start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len()
    }

    /// The line break to write beside a line: its own, or that of the line before the last.
    pub fn line_break(&self, line: usize) -> &str {
        let after = |line: usize| Some(self.slice(self.line_range(line).end..*self.line_starts().get(line)?));
        (1..=line).rev().find_map(after).unwrap_or("\n")
    }

    /// The byte offset of a line and a UTF-16 column, both counted from 0, as browsers and editors give them.
    pub fn offset_of_utf16(&self, line: usize, column: usize) -> usize {
        if line >= self.line_starts().len() {
            return self.text.len();
        }
        let (range, mut units) = (self.line_range(line + 1), 0);
        let past = self.slice(range.clone()).char_indices().find(|(_, c)| {
            units += c.len_utf16();
            units > column
        });
        past.map_or(range.end, |(at, _)| range.start + at)
    }

    pub fn slice(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }
}
