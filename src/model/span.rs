use std::ops::Range;

/// An index into the project's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A range of bytes in a file's decoded text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Self {
        Self { file, start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }

    /// Whether one of these sorted offsets lies in the span.
    pub fn covers_any(self, offsets: &[u32]) -> bool {
        offsets.get(offsets.partition_point(|&at| at < self.start)).is_some_and(|&at| at < self.end)
    }

    /// The first character, which stands for a long stretch in a label.
    pub fn opening(self) -> Span {
        Span { end: self.end.min(self.start + 1), ..self }
    }

    /// From the start of this span to the end of `last`, if that comes later in the same file.
    pub fn to(self, last: Span) -> Span {
        if self.file == last.file { Span { end: self.end.max(last.end), ..self } } else { self }
    }
}
