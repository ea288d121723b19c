//! Strings with holes, whose known pieces keep their place in the source.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::{Unknown, Value};
use crate::model::{Literal, Piece, Span};

#[derive(Clone, Debug)]
pub struct Str(Rc<[Part]>);

#[derive(Clone, Debug)]
pub enum Part {
    Known(Piece),
    Hole(Unknown),
}

impl Str {
    pub fn new(parts: impl IntoIterator<Item = Part>) -> Self {
        Self(parts.into_iter().collect())
    }

    pub fn literal(literal: Arc<Literal>) -> Self {
        Self::new([Part::Known(Piece::whole(literal))])
    }

    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.0.iter().filter_map(|part| if let Part::Known(piece) = part { Some(piece) } else { None })
    }

    pub fn holes(&self) -> impl Iterator<Item = &Unknown> {
        self.0.iter().filter_map(|part| if let Part::Hole(hole) = part { Some(hole) } else { None })
    }

    pub fn known_length(&self) -> usize {
        self.pieces().map(|piece| piece.range.len()).sum()
    }

    pub fn exact(&self) -> Option<Cow<'_, str>> {
        match self.parts() {
            [Part::Known(only)] => Some(only.as_str().into()),
            _ => self.holes().next().is_none().then(|| self.with_holes_as("").into()),
        }
    }

    pub fn with_holes_as(&self, filler: &str) -> String {
        self.0.iter().map(|part| if let Part::Known(piece) = part { piece.as_str() } else { filler }).collect()
    }

    /// These bytes of the known text, with the holes among them.
    pub fn slice(&self, bytes: Range<usize>) -> Str {
        let mut next = 0;
        Str::new(self.0.iter().filter_map(|part| {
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
        Rc::ptr_eq(&self.0, &other.0)
            || self.known_length() == other.known_length() && self.exact().is_some_and(|a| other.exact() == Some(a))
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
