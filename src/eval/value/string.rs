//! Strings with holes, whose known fragments keep their place in the source.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::eval::{Arena, Unknown, Value};
use crate::model::{Literal, Piece, Span};

#[derive(Clone, Copy)]
pub struct Str<'a>(&'a Content<'a>);

#[derive(Clone, Copy)]
struct Content<'a> {
    parts: &'a [Part<'a>],
    known_length: u32,
    /// The longest of its holes', and so 0 if it has none.
    history: u8,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Known(Fragment<'a>),
    Hole(Unknown<'a>),
}

/// What a [`Piece`] is while the evaluation lasts.
#[derive(Clone, Copy)]
pub struct Fragment<'a> {
    pub text: &'a str,
    source: Source<'a>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    /// From this offset of the literal on.
    Written(&'a Arc<Literal>, u32),
    Computed(Span),
}

impl<'a> Fragment<'a> {
    pub(in crate::eval) fn of(literal: &'a Arc<Literal>, range: Range<usize>) -> Self {
        Self { source: Source::Written(literal, range.start as u32), text: &literal.text[range] }
    }

    /// The whole literal, or the code that computed the text.
    pub fn span(&self) -> Span {
        match self.source {
            Source::Written(literal, _) => literal.span,
            Source::Computed(span) => span,
        }
    }

    pub fn piece(&self) -> Piece {
        match self.source {
            Source::Written(literal, start) => {
                Piece { literal: literal.clone(), range: start as usize..start as usize + self.text.len() }
            }
            Source::Computed(span) => Piece::whole(Literal::computed(self.text, span)),
        }
    }

    pub(in crate::eval) fn slice(&self, bytes: Range<usize>) -> Self {
        let source = match self.source {
            Source::Written(literal, start) => Source::Written(literal, start + bytes.start as u32),
            computed => computed,
        };
        Self { text: &self.text[bytes], source }
    }
}

impl<'a> Str<'a> {
    pub fn parts(&self) -> &'a [Part<'a>] {
        self.0.parts
    }

    pub fn fragments(&self) -> impl DoubleEndedIterator<Item = &'a Fragment<'a>> + use<'a> {
        self.parts().iter().filter_map(|part| if let Part::Known(known) = part { Some(known) } else { None })
    }

    pub fn holes(&self) -> impl Iterator<Item = &'a Unknown<'a>> + use<'a> {
        let parts = if self.has_holes() { self.parts() } else { &[] };
        parts.iter().filter_map(|part| if let Part::Hole(hole) = part { Some(hole) } else { None })
    }

    /// Where its first known text is written.
    pub fn first_span(&self) -> Option<Span> {
        self.fragments().next().map(|known| known.span())
    }

    pub fn has_holes(&self) -> bool {
        self.history() > 0
    }

    pub(in crate::eval) fn history(&self) -> u8 {
        self.0.history
    }

    pub fn known_length(&self) -> usize {
        self.0.known_length as usize
    }

    pub fn exact(&self) -> Option<Cow<'a, str>> {
        match self.parts() {
            [Part::Known(only)] => Some(only.text.into()),
            _ => (!self.has_holes()).then(|| self.with_holes_as("").into()),
        }
    }

    pub fn with_holes_as(&self, filler: &str) -> String {
        let mut text = String::with_capacity(self.known_length() + filler.len());
        text.extend(self.parts().iter().map(|part| if let Part::Known(known) = part { known.text } else { filler }));
        text
    }

    /// These bytes of the known text, with the holes among them.
    pub fn slice(&self, arena: &'a Arena, bytes: Range<usize>) -> Self {
        let mut next = 0;
        arena.string(self.parts().iter().filter_map(|part| {
            let Part::Known(known) = part else {
                return (bytes.start..=bytes.end).contains(&next).then_some(*part);
            };
            let start = next;
            next += known.text.len();
            let (from, to) = (bytes.start.max(start), bytes.end.min(next));
            (from < to).then(|| Part::Known(known.slice(from - start..to - start)))
        }))
    }

    pub fn before_first_hole(&self, arena: &'a Arena) -> Self {
        arena.string(self.parts().iter().copied().take_while(|part| matches!(part, Part::Known(_))))
    }

    /// The bytes that are left without the spaces at both ends. A hole is taken not to be a space.
    pub fn inside_spaces(&self, is_space: fn(char) -> bool) -> Range<usize> {
        let marked = self.with_holes_as("?");
        let end = self.known_length() - (marked.len() - marked.trim_end_matches(is_space).len());
        (marked.len() - marked.trim_start_matches(is_space).len()).min(end)..end
    }

    pub fn trimmed(&self, arena: &'a Arena, is_space: fn(char) -> bool) -> Self {
        self.slice(arena, self.inside_spaces(is_space))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0) || self.equals(other) == Some(true)
    }

    /// Nothing if either has a hole.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        let has_same_text = || match (self.parts(), other.parts()) {
            ([Part::Known(a)], [Part::Known(b)]) => a.text == b.text,
            _ => self.bytes_from_end().eq(other.bytes_from_end()),
        };
        (!self.has_holes() && !other.has_holes())
            .then(|| self.known_length() == other.known_length() && has_same_text())
    }

    /// Strings that were built from one another differ at their ends.
    fn bytes_from_end(&self) -> impl Iterator<Item = u8> {
        self.fragments().rev().flat_map(|known| known.text.bytes().rev())
    }
}

impl Arena {
    pub fn string<'a>(&'a self, parts: impl IntoIterator<Item = Part<'a>>) -> Str<'a> {
        self.string_of_parts(&parts.into_iter().collect::<SmallVec<[Part; 8]>>())
    }

    #[inline]
    pub(in crate::eval) fn string_of_parts<'a>(&'a self, parts: &[Part<'a>]) -> Str<'a> {
        let (mut length, mut history) = (0usize, 0);
        for part in parts {
            match part {
                Part::Known(known) => length += known.text.len(),
                Part::Hole(hole) => history = hole.history().max(history),
            }
        }
        Str(self.keep(Content {
            parts: self.keep_all(parts),
            known_length: length.try_into().unwrap_or(u32::MAX),
            history,
        }))
    }

    pub(in crate::eval) fn literal<'a>(&'a self, literal: &'a Arc<Literal>) -> Value<'a> {
        Value::String(self.string_of_parts(&[Part::Known(Fragment::of(literal, 0..literal.text.len()))]))
    }

    /// Text that the program computed at `span`.
    pub fn part(&self, text: &str, span: Span) -> Part<'_> {
        Part::Known(Fragment { text: self.copy_text(text), source: Source::Computed(span) })
    }

    /// The same, as a whole string.
    pub fn text(&self, text: &str, span: Span) -> Value<'_> {
        Value::String(self.string_of_parts(&[self.part(text, span)]))
    }
}
