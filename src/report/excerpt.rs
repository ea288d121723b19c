//! A few lines of source with labels, drawn by miette.
//!
//! miette is given only those lines, clipped and escaped: it would rescan a whole file for each finding, print a minified
//! line in full, and pass control characters to the terminal.

use std::ops::Range;

use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents};
use miette::{SourceCode, SourceSpan, SpanContents};

use super::Palette;
use crate::model::{Severity, escape_controls};
use crate::project::{Position, Source};

/// A line of up to this many bytes is shown whole.
const WIDTH: usize = 110;
/// A mark over more lines than this is cut to its first line.
const MOST_LINES: usize = 5;

pub struct Mark<'m> {
    pub range: Range<usize>,
    pub label: &'m str,
    pub is_main: bool,
}

#[derive(Debug)]
struct Excerpt {
    path: String,
    text: String,
    first_line: usize,
    /// Where the first mark starts in the real file.
    position: Position,
    labels: Vec<LabeledSpan>,
}

pub fn render(path: &str, source: &Source, marks: &[Mark], severity: Severity, palette: Palette) -> String {
    let ranges: Vec<Range<usize>> = marks.iter().map(|mark| shown_part(source, mark.range.clone())).collect();
    let lines = ranges.iter().flat_map(|range| [range.start, range.end]).map(|offset| source.line_at(offset));
    let (first_line, last_line) = (lines.clone().min().unwrap_or(1), lines.max().unwrap_or(1));
    let (text, offsets) = clipped(source, first_line..last_line + 1, &ranges);
    let labels = marks.iter().zip(offsets.chunks(2)).enumerate().map(|(index, (mark, ends))| {
        let label = (!mark.label.is_empty()).then(|| mark.label.to_owned());
        let make = if index == 0 { LabeledSpan::new_primary_with_span } else { LabeledSpan::new_with_span };
        make(label, ends[0]..ends[1])
    });
    let position = source.position(ranges[0].start);
    let excerpt =
        Excerpt { path: escape_controls(path).into_owned(), labels: labels.collect(), text, first_line, position };

    let mut theme = if palette.is_coloured { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    if palette.is_coloured {
        let styles = miette::ThemeStyles::ansi();
        let main = if severity == Severity::Error { styles.error } else { styles.warning };
        let mut in_order: Vec<&Mark> = marks.iter().collect();
        in_order.sort_by_key(|mark| mark.range.start);
        let highlights = in_order.iter().map(|mark| if mark.is_main { main } else { styles.help }).collect();
        theme.styles = miette::ThemeStyles { highlights, ..styles };
    }
    let handler =
        GraphicalReportHandler::new_themed(theme).with_context_lines(excerpt.text.lines().count()).with_links(false);
    let mut drawn = String::new();
    // Writing to a string cannot fail.
    let _ = handler.tab_width(2).render_report(&mut drawn, &excerpt);
    // The first line is for a message, which the caller has printed in its own way.
    drawn.trim_start_matches('\n').split_once('\n').map_or_else(String::new, |(_, snippet)| snippet.to_owned())
}

fn shown_part(source: &Source, range: Range<usize>) -> Range<usize> {
    let (start, end) = (source.text.floor_char_boundary(range.start), source.text.floor_char_boundary(range.end));
    let marked = source.slice(start..end);
    let start = start + (marked.len() - marked.trim_start().len()) * usize::from(!marked.trim().is_empty());
    let (first, last) = (source.line_at(start), source.line_at(end));
    let end =
        if last - first < MOST_LINES { end.min(source.line_range(last).end) } else { source.line_range(first).end };
    start.min(source.line_range(first).end)..end.max(start.min(source.line_range(first).end))
}

/// The lines, with long stretches that hold no end of a range left out, and the new offset of each such end.
fn clipped(source: &Source, lines: Range<usize>, ranges: &[Range<usize>]) -> (String, Vec<usize>) {
    let ends: Vec<usize> = ranges.iter().flat_map(|range| [range.start, range.end]).collect();
    let mut offsets = vec![0; ends.len()];
    let indentation =
        |line: &Range<usize>| line.len() - source.slice(line.clone()).trim_start_matches([' ', '\t']).len();
    let filled = lines.clone().map(|line| source.line_range(line)).filter(|line| indentation(line) < line.len());
    let margin = filled.map(|line| indentation(&line)).min().unwrap_or(0);
    let mut text = String::new();
    for line in lines.map(|line| source.line_range(line)) {
        let mut cuts: Vec<usize> = ends.iter().copied().filter(|end| (line.start..=line.end).contains(end)).collect();
        cuts.push(line.end);
        cuts.sort_unstable();
        let mut at = (line.start + margin).min(cuts[0]);
        let room = if line.len() <= WIDTH + margin { WIDTH } else { (WIDTH / cuts.len()).max(24) };
        for cut in cuts {
            text += &shortened(source.slice(at..cut), room);
            ends.iter().zip(&mut offsets).filter(|(end, _)| **end == cut).for_each(|(_, offset)| *offset = text.len());
            at = cut;
        }
        // A mark at the very end of a line needs something to stand under.
        text += if ranges.iter().any(|range| range.start == line.end) { " \n" } else { "\n" };
    }
    (text, offsets)
}

fn shortened(text: &str, room: usize) -> String {
    let printable = |text: &str| escape_controls(&text.replace('\t', "  ")).into_owned();
    if text.len() <= room + 4 {
        return printable(text);
    }
    let (head, tail) = (text.floor_char_boundary(room / 2), text.ceil_char_boundary(text.len() - room / 2));
    format!("{} … {}", printable(&text[..head]), printable(&text[tail..]))
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let inner = self.text.read_span(span, before, after)?;
        let (line, column) = (self.first_line - 1 + inner.line(), self.position.column - 1);
        Ok(Box::new(MietteSpanContents::new_named(
            self.path.clone(),
            inner.data(),
            *inner.span(),
            line,
            column,
            inner.line_count(),
        )))
    }
}

impl Diagnostic for Excerpt {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.labels.iter().cloned()))
    }
}

impl std::error::Error for Excerpt {}

impl std::fmt::Display for Excerpt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("excerpt")
    }
}
