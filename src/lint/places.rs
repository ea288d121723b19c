//! Finds where the served source says what a replica says. A running page keeps values but not their places, so the
//! text is searched for: first a tool's name, then each other part near it.

use std::sync::Arc;

use crate::model::{Clash, Finding, Span, Tool};
use crate::project::File;

/// A shorter text could be anything, so it is looked for only this near to the tool's name.
const DISTINCT_LENGTH: usize = 16;
const NEAR: u32 = 3_000;
/// Enough to find the first part of a text that is joined or escaped in the source.
const OPENING_LENGTH: usize = 24;

pub struct Replica {
    pub file: Arc<File>,
    /// The document first.
    pub sources: Vec<Arc<File>>,
    /// Where each registration starts, with its calls as places in `sources`.
    pub stacks: Vec<(usize, Vec<(usize, usize)>)>,
}

pub struct Places {
    replicas: Vec<Replica>,
    homes: Vec<Home>,
}

/// One tool: where it is in its replica, and where in the source.
struct Home {
    start: Span,
    anchor: Span,
    name: Span,
    call: Span,
}

impl Places {
    pub fn new(replicas: Vec<Replica>, tools: &[Tool]) -> Self {
        let home = |tool: &Tool| Some(replicas.iter().find(|it| it.file.id == tool.anchor.file)?.home(tool));
        Self { homes: tools.iter().filter_map(home).collect(), replicas }
    }

    /// The nearest place for a span: its text, else its key, else its tool's name.
    pub fn of(&self, span: Span) -> Span {
        let Some(replica) = self.replicas.iter().find(|it| it.file.id == span.file) else { return span };
        let homes = self.homes.iter().filter(|it| it.start.file == span.file && it.start.start <= span.start);
        let name = match homes.max_by_key(|home| home.start.start) {
            Some(home) if home.anchor.contains(span) => return home.name,
            Some(home) if home.start == span => return home.call,
            home => home.map_or(Span::new(replica.sources[0].id, 0..0), |home| home.name),
        };
        let (text, before) = (replica.text_at(span), replica.file.source.slice(0..span.start as usize));
        let key = before.strip_suffix("\":").and_then(|before| before.rsplit('"').next());
        let is_telling = key.is_none() || text.len() >= DISTINCT_LENGTH;
        let opening = &text[..text.floor_char_boundary(OPENING_LENGTH)];
        let mut texts = [text.as_str(), opening].into_iter().filter(|_| is_telling).chain(key);
        texts.find_map(|text| replica.nearest(text, name)).unwrap_or(name)
    }

    pub fn of_tool(&self, tool: &Tool) -> Tool {
        let anchor = self.of(tool.anchor);
        let registrations: Vec<Span> = tool.registrations.iter().map(|&call| self.of(call)).collect();
        // Two definitions may end up at one place, and the refused one must stay so.
        let holder = |clash: Clash| if clash.holder == tool.anchor { anchor } else { clash.holder };
        let clash = tool.clash.map(|clash| Clash { holder: holder(clash), ..clash });
        Tool { anchor, definition: anchor, registrations, clash, ..tool.clone() }
    }

    pub fn move_finding(&self, finding: &mut Finding) {
        let (span, mark) = (self.of(finding.span), self.of(finding.mark.span));
        finding.span = span;
        finding.mark.span = if span.contains(mark) { mark } else { span };
        finding.related.iter_mut().chain(&mut finding.notes).for_each(|label| label.span = self.of(label.span));
        // What was served may be a build's output, and the place is only the likeliest one.
        finding.remedy = None;
    }
}

impl Replica {
    fn home(&self, tool: &Tool) -> Home {
        let start = tool.registrations.first().copied().unwrap_or(tool.definition);
        let stack = self.stacks.iter().rfind(|(from, _)| *from <= start.start as usize).map_or(&[][..], |it| &it.1);
        let calls: Vec<Span> = stack.iter().map(|&(source, at)| word_at(&self.sources[source], at)).collect();
        let name = tool.exact_name().unwrap_or_default();
        let places = self.sources.iter().flat_map(|file| occurrences(file, name).map(move |span| (file, span)));
        let ranked = places.filter_map(|(file, span)| {
            let before = file.source.slice(0..span.start as usize);
            let is_named = before.trim_end_matches(['"', '\'', '`', ':', '=', ' ']).ends_with("name");
            let to_call = calls.iter().filter(|it| it.file == span.file).map(|it| it.start.abs_diff(span.start)).min();
            (is_named || before.ends_with(['"', '\'', '`'])).then_some(((!is_named, to_call.unwrap_or(u32::MAX)), span))
        });
        let name = ranked.min_by_key(|(rank, _)| *rank).map(|(_, span)| span);
        let call = calls.first().copied().or(name).unwrap_or(Span::new(self.sources[0].id, 0..0));
        Home { start, anchor: tool.anchor, name: name.unwrap_or(call), call }
    }

    /// The text of a span, without the quotes and escapes of a string.
    fn text_at(&self, span: Span) -> String {
        let written = self.file.source.slice(span.range());
        let unquoted = |json: &str| serde_json::from_str::<String>(json).ok();
        unquoted(written).or_else(|| unquoted(&format!("\"{written}\""))).unwrap_or_else(|| written.to_owned())
    }

    fn nearest(&self, text: &str, name: Span) -> Option<Span> {
        // A tool's other fields mostly follow its name.
        let distance = |span: &Span| match span.start.checked_sub(name.start) {
            _ if span.file != name.file => u32::MAX,
            Some(after) => after,
            None => (name.start - span.start).saturating_mul(4),
        };
        let found = self.sources.iter().flat_map(|file| occurrences(file, text)).min_by_key(distance);
        found.filter(|span| text.len() >= DISTINCT_LENGTH || distance(span) <= NEAR)
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// A short text counts only as a whole word.
fn occurrences<'f>(file: &'f File, text: &'f str) -> impl Iterator<Item = Span> + 'f {
    let source = &file.source.text;
    let starts = source.match_indices(text).map(|(at, _)| at).take_while(|_| !text.is_empty());
    let is_whole =
        move |&at: &usize| !source[..at].ends_with(is_in_word) && !source[at + text.len()..].starts_with(is_in_word);
    starts
        .filter(move |at| text.len() >= DISTINCT_LENGTH || is_whole(at))
        .map(|at| Span::new(file.id, at..at + text.len()))
}

fn word_at(file: &File, at: usize) -> Span {
    let rest = file.source.text.get(at..).unwrap_or_default();
    Span::new(file.id, at..at + rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()))
}
