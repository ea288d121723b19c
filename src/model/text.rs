//! Strings that remember where each part was written.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use compact_str::CompactString;
use serde::Deserialize;
use smallvec::SmallVec;
use unicode_segmentation::UnicodeSegmentation;

use super::Span;

/// A string as the program sees it, and the place that spells it.
#[derive(Debug, PartialEq)]
pub struct Literal {
    pub text: CompactString,
    /// The whole spelling, with its quotes.
    pub span: Span,
    /// Pairs of an offset in `text` and the file offset that spells it: one for the start and one after each escape.
    /// Empty when the text was computed and so has no spelling.
    pub anchors: Anchors,
}

pub type Anchors = SmallVec<[(u32, u32); 2]>;

impl Literal {
    pub fn computed(text: &str, span: Span) -> Arc<Self> {
        Arc::new(Self { text: text.into(), span, anchors: Anchors::new() })
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let first = self.file_offset(range.start).map(|offset| (0, offset));
        let inside = self.anchors.iter().filter(|(at, _)| range.contains(&(*at as usize)));
        let anchors = first.into_iter().chain(inside.map(|&(at, offset)| (at - range.start as u32, offset))).collect();
        Self { text: self.text[range].into(), span: self.span, anchors }
    }

    fn file_offset(&self, offset: usize) -> Option<u32> {
        let index = self.anchors.partition_point(|&(at, _)| at as usize <= offset).checked_sub(1)?;
        let (at, file_offset) = self.anchors[index];
        Some((file_offset + offset as u32 - at).clamp(self.span.start, self.span.end))
    }
}

/// A stretch of one literal.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub literal: Arc<Literal>,
    pub range: Range<usize>,
}

impl Piece {
    pub fn whole(literal: Arc<Literal>) -> Self {
        Self { range: 0..literal.text.len(), literal }
    }

    pub fn as_str(&self) -> &str {
        &self.literal.text[self.range.clone()]
    }

    /// Where these bytes of the piece are spelt; the whole literal when it was computed.
    pub fn span_of(&self, bytes: Range<usize>) -> Span {
        let whole = self.literal.span;
        let locate = |offset| self.literal.file_offset(self.range.start + offset);
        Span { start: locate(bytes.start).unwrap_or(whole.start), end: locate(bytes.end).unwrap_or(whole.end), ..whole }
    }
}

/// Why a value could not be worked out.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    /// Completes "it ...", as in "comes from `fetch(…)`".
    pub reason: String,
    pub span: Span,
    /// What would close the gap, if more of the project were read.
    pub needs: Vec<Need>,
}

impl Gap {
    pub fn new(reason: impl Into<String>, span: Span) -> Self {
        Self { reason: reason.into(), span, needs: Vec::new() }
    }

    /// The function whose callers would tell the value.
    pub fn uncalled_function(&self) -> Option<Span> {
        self.needs.iter().find_map(|need| if let Need::Callers(function) = need { Some(*function) } else { None })
    }
}

/// A part of the project that an unknown value waits for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Need {
    /// The callers of the function at this span.
    Callers(Span),
    /// The script that defines this global.
    Global(String),
    /// The code that may change a variable of this file, or one key of it.
    Writers { file: super::FileId, root: String, key: Option<String> },
}

/// A string field of a tool. With a `gap`, the pieces are only the part that is known.
#[derive(Clone, Debug, PartialEq)]
pub struct Text {
    pub value: String,
    pub pieces: Vec<Piece>,
    pub span: Span,
    pub gap: Option<Gap>,
}

impl Text {
    /// `expression` is where the value is used. It stands for the text when the pieces are spread over several places.
    pub fn new(pieces: Vec<Piece>, expression: Span, gap: Option<Gap>) -> Self {
        let value = pieces.iter().map(Piece::as_str).collect();
        let inline = pieces.iter().any(|piece| expression.contains(piece.literal.span));
        let longest = pieces.iter().max_by_key(|piece| piece.range.len());
        let span = match longest {
            Some(longest) if !inline => run_around(&pieces, longest.literal.span),
            _ => expression,
        };
        Self { value, pieces, span, gap }
    }

    pub fn computed(text: &str, span: Span) -> Self {
        Self::new(vec![Piece::whole(Literal::computed(text, span))], span, None)
    }

    /// The value, if all of it is known.
    pub fn exact(&self) -> Option<&str> {
        self.gap.is_none().then_some(self.value.as_str())
    }

    /// Where these bytes of the value are spelt, one span for each piece that they touch.
    pub fn spans_of(&self, bytes: Range<usize>) -> impl Iterator<Item = Span> {
        let mut next = 0;
        self.pieces.iter().filter_map(move |piece| {
            let start = next;
            next += piece.range.len();
            let (from, to) = (bytes.start.max(start), bytes.end.min(next));
            (from < to).then(|| piece.span_of(from - start..to - start))
        })
    }
}

/// Widens `span` over the pieces that are written next to it, as in `"a" + "b"`.
fn run_around(pieces: &[Piece], span: Span) -> Span {
    const LONGEST_JOINT: u32 = 40;
    let mut spans: Vec<Span> = pieces.iter().map(|piece| piece.literal.span).collect();
    spans.sort_unstable();
    spans.dedup_by(|next, run| {
        let adjacent = next.file == run.file && next.start <= run.end + LONGEST_JOINT;
        if adjacent {
            *run = run.to(*next);
        }
        adjacent
    });
    spans.into_iter().find(|run| run.contains(span)).unwrap_or(span)
}

/// What a budget counts as one character.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    #[default]
    Graphemes,
    CodePoints,
    Utf16,
}

impl Unit {
    pub fn count(self, text: &str) -> usize {
        match self {
            _ if text.is_ascii() && !text.contains('\r') => text.len(),
            Unit::Graphemes => text.graphemes(true).count(),
            Unit::CodePoints => text.chars().count(),
            Unit::Utf16 => text.encode_utf16().count(),
        }
    }

    /// The byte offset of the first character that does not fit in `budget`.
    pub fn overflow(self, text: &str, budget: usize) -> Option<usize> {
        match self {
            Unit::Graphemes => text.grapheme_indices(true).nth(budget).map(|(at, _)| at),
            Unit::CodePoints => text.char_indices().nth(budget).map(|(at, _)| at),
            Unit::Utf16 => text.char_indices().flat_map(|(at, c)| std::iter::repeat_n(at, c.len_utf16())).nth(budget),
        }
    }
}

/// The user's text in backticks, cut short and safe to print.
pub fn quote(text: &str) -> String {
    const LONGEST: usize = 64;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("`{}…`", escape_controls(&text[..end])),
        None => format!("`{}`", escape_controls(text)),
    }
}

/// Spells out the characters that would steer a terminal or hide in it.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    if !text.contains(steers) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) {
            let _ = write!(escaped, "{}", c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// A number with commas between its thousands.
pub fn grouped(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Whether a character steers a terminal, or hides in text.
pub fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{feff}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

/// The words of a name such as `isProdBuild`, in lower case.
pub fn words_of(name: &str) -> impl Iterator<Item = String> + use<> {
    heck::ToSnakeCase::to_snake_case(name).split('_').map(str::to_owned).collect::<Vec<_>>().into_iter()
}
