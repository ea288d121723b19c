//! Strings with holes, whose known pieces keep their place in the source.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Unknown, Value};
use crate::model::{Literal, Piece, Span};

#[derive(Clone, Debug)]
pub struct Str(Rc<Content>);

#[derive(Debug)]
struct Content {
    parts: SmallVec<[Part; 1]>,
    known_length: usize,
    has_holes: bool,
}

#[derive(Clone, Debug)]
pub enum Part {
    Known(Piece),
    Hole(Unknown),
}

impl Str {
    pub fn new(parts: impl IntoIterator<Item = Part>) -> Self {
        let parts: SmallVec<_> = parts.into_iter().collect();
        let length = |part: &Part| if let Part::Known(piece) = part { piece.range.len() } else { 0 };
        let has_holes = parts.iter().any(|part| matches!(part, Part::Hole(_)));
        Self(Rc::new(Content { known_length: parts.iter().map(length).sum(), has_holes, parts }))
    }

    pub fn literal(literal: Arc<Literal>) -> Self {
        let (known_length, parts) = (literal.text.len(), [Part::Known(Piece::whole(literal))].into());
        Self(Rc::new(Content { parts, known_length, has_holes: false }))
    }

    pub fn parts(&self) -> &[Part] {
        &self.0.parts
    }

    pub fn pieces(&self) -> impl DoubleEndedIterator<Item = &Piece> {
        self.parts().iter().filter_map(|part| if let Part::Known(piece) = part { Some(piece) } else { None })
    }

    pub fn holes(&self) -> impl Iterator<Item = &Unknown> {
        self.parts().iter().filter_map(|part| if let Part::Hole(hole) = part { Some(hole) } else { None })
    }

    pub fn known_length(&self) -> usize {
        self.0.known_length
    }

    pub fn exact(&self) -> Option<Cow<'_, str>> {
        match self.parts() {
            [Part::Known(only)] => Some(only.as_str().into()),
            _ => (!self.0.has_holes).then(|| self.with_holes_as("").into()),
        }
    }

    pub fn with_holes_as(&self, filler: &str) -> String {
        self.parts().iter().map(|part| if let Part::Known(piece) = part { piece.as_str() } else { filler }).collect()
    }

    /// These bytes of the known text, with the holes among them.
    pub fn slice(&self, bytes: Range<usize>) -> Str {
        let mut next = 0;
        Str::new(self.parts().iter().filter_map(|part| {
            let Part::Known(piece) = part else {
                return (bytes.start..=bytes.end).contains(&next).then(|| part.clone());
            };
            let start = next;
            next += piece.range.len();
            let (from, to) = (bytes.start.max(start), bytes.end.min(next));
            let range = (from < to).then(|| piece.range.start + from - start..piece.range.start + to - start)?;
            Some(Part::Known(Piece { literal: piece.literal.clone(), range }))
        }))
    }

    /// The bytes that are left without the spaces at both ends. A hole is taken not to be a space.
    pub fn inside_spaces(&self, is_space: fn(char) -> bool) -> Range<usize> {
        let marked = self.with_holes_as("?");
        let end = self.known_length() - (marked.len() - marked.trim_end_matches(is_space).len());
        (marked.len() - marked.trim_start_matches(is_space).len()).min(end)..end
    }

    pub fn trimmed(&self, is_space: fn(char) -> bool) -> Str {
        self.slice(self.inside_spaces(is_space))
    }

    pub fn is_same(&self, other: &Str) -> bool {
        let has_same_text = || match (self.parts(), other.parts()) {
            ([Part::Known(a)], [Part::Known(b)]) => a.as_str() == b.as_str(),
            _ => self.bytes_from_end().eq(other.bytes_from_end()),
        };
        Rc::ptr_eq(&self.0, &other.0)
            || self.known_length() == other.known_length() && !self.0.has_holes && !other.0.has_holes && has_same_text()
    }

    /// Strings that were built from one another differ at their ends.
    fn bytes_from_end(&self) -> impl Iterator<Item = u8> {
        self.pieces().rev().flat_map(|piece| piece.as_str().bytes().rev())
    }
}

impl Part {
    pub fn computed(text: &str, span: Span) -> Self {
        Part::Known(Piece::whole(Literal::computed(text, span)))
    }
}

impl Value {
    /// A string that the program computed at `span`.
    pub fn text(text: &str, span: Span) -> Value {
        Value::String(Str::literal(Literal::computed(text, span)))
    }
}
