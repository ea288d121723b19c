//! Maps offsets in the text being parsed to spans in real files.

use std::ops::Range;
use std::rc::Rc;

use crate::model::{Anchors, FileId, Piece, Span, Text};

#[derive(Clone)]
pub struct Placement {
    file: FileId,
    offset: usize,
    /// For code held in a string: the string's pieces, each with the offset at which it starts.
    pieces: Option<Rc<[(usize, Piece)]>>,
}

impl Placement {
    pub fn at(file: FileId, offset: usize) -> Self {
        Self { file, offset, pieces: None }
    }

    pub fn within(text: &Text) -> Self {
        let starts = text.pieces.iter().scan(0, |next, piece| Some(std::mem::replace(next, *next + piece.range.len())));
        Self { file: text.span.file, offset: 0, pieces: Some(starts.zip(text.pieces.iter().cloned()).collect()) }
    }

    /// The placement of the text that starts `offset` bytes into this one.
    pub fn shifted(&self, offset: usize) -> Self {
        Self { offset: self.offset + offset, ..self.clone() }
    }

    #[inline]
    pub fn span(&self, range: Range<usize>) -> Span {
        let range = self.offset + range.start..self.offset + range.end;
        match self.pieces.as_deref() {
            None | Some([]) => Span::new(self.file, range),
            Some(pieces) => Self::span_in(pieces, range),
        }
    }

    fn span_in(pieces: &[(usize, Piece)], Range { start, end }: Range<usize>) -> Span {
        let clipped_to_piece_at = |offset: usize| {
            let (piece_start, piece) = &pieces[pieces.partition_point(|(at, _)| *at <= offset).saturating_sub(1)];
            let clip = |offset: usize| offset.saturating_sub(*piece_start).min(piece.range.len());
            piece.span_of(clip(start)..clip(end))
        };
        clipped_to_piece_at(start).to(clipped_to_piece_at(end.saturating_sub(1).max(start)))
    }

    /// The anchors of a literal at `span` whose spelling starts at `start`.
    pub fn anchors(&self, aligned: &[(usize, usize)], start: usize, span: Span) -> Anchors {
        let placed = aligned.iter().map(|&(at, spelt)| (at as u32, self.span(start + spelt..start + spelt)));
        placed.filter(|(_, place)| place.file == span.file).map(|(at, place)| (at, place.start)).collect()
    }
}
