//! `// webmcp-lint: ignore[rule] reason` comments.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::model::{Span, Tool};
use crate::project::File;
use crate::rules::{Rule, Selector};

pub const MARKER: &str = "webmcp-lint:";
const COMMENT_OPENERS: &[&str] = &["//", "/*", "/**", "*", "<!--", "#", "{{--", "{{!--", "{{!", "{% comment %}"];

/// One rule of one comment.
pub struct Suppression {
    /// The rule's name, or the marker when no rule is named.
    pub span: Span,
    /// The error is what is wrong with the comment.
    pub selector: Result<Selector, String>,
    /// The line of code that it is about. Nothing for the whole file.
    line: Option<usize>,
    is_used: AtomicBool,
}

pub fn find(file: &File) -> Vec<Suppression> {
    let (source, text) = (&file.source, &file.source.text);
    let mut found = Vec::new();
    for at in memchr::memmem::find_iter(text.as_bytes(), MARKER) {
        let line = source.line_at(at);
        let range = source.line_range(line);
        let (before, after) = (text[range.start..at].trim_end(), text[at + MARKER.len()..range.end].trim_start());
        let Some(code) =
            COMMENT_OPENERS.iter().filter_map(|opener| before.strip_suffix(opener)).min_by_key(|code| code.len())
        else {
            continue;
        };
        let Some(after) = after.strip_prefix("ignore").filter(|_| !code.ends_with(['"', '\'', '`'])) else { continue };
        let (after, line) = match after.strip_prefix("-file") {
            Some(after) => (after, None),
            None if code.trim_matches(['{', '<', '%', '@', ' ', '\t']).is_empty() => {
                (after, Some(next_code_line(file, line)))
            }
            None => (after, Some(line)),
        };
        let mut add = |range, selector| {
            found.push(Suppression { span: Span::new(file.id, range), selector, line, is_used: AtomicBool::new(false) })
        };
        let Some((names, _)) =
            after.strip_prefix('[').and_then(|it| it.split_once(']')).filter(|(names, _)| !names.trim().is_empty())
        else {
            add(at..at + MARKER.len(), Err("this comment names no rule; write `ignore[rule]`".to_owned()));
            continue;
        };
        let mut start = range.end - after.len() + 1;
        for written in names.split(',') {
            let (name, from) = (written.trim(), start + written.len() - written.trim_start().len());
            start += written.len() + 1;
            if !name.is_empty() {
                add(from..from + name.len(), Selector::try_from(name.to_owned()));
            }
        }
    }
    found
}

/// Comments may be stacked, and a reason may run on.
fn next_code_line(file: &File, line: usize) -> usize {
    const MOST_SKIPPED: usize = 20;
    let last = file.source.line_at(file.source.text.len());
    let is_code = |line: &usize| {
        let text = file.source.slice(file.source.line_range(*line)).trim();
        let is_comment = ["//", "/*", "*", "<!--", "{/*", "{#"].iter().any(|opener| text.starts_with(opener));
        !text.is_empty() && !is_comment
    };
    (line + 1..=last).take(MOST_SKIPPED).find(is_code).unwrap_or(line + 1)
}

impl Suppression {
    /// Whether it covers a finding with these `spans`, or the whole of the finding's tool. If so, it counts as used.
    pub fn covers(&self, file: &File, rule: Rule, spans: &[Span], tool: Option<&Tool>) -> bool {
        let line_of = |span: &Span| (span.file == file.id).then(|| file.source.line_at(span.start as usize));
        let starts =
            tool.into_iter().flat_map(|tool| [&tool.anchor, &tool.definition].into_iter().chain(&tool.registrations));
        let mut lines = spans.iter().chain(starts).filter_map(line_of);
        // A factory's first argument is often on the line after its call opens.
        let opens_call = |line: usize| {
            tool.is_some_and(|tool| {
                [&tool.anchor, &tool.definition].into_iter().any(|it| line_of(it) == Some(line + 1))
            }) && file.source.slice(file.source.line_range(line)).trim_end().ends_with('(')
        };
        let covers = self.selector.as_ref().is_ok_and(|selector| selector.includes(rule))
            && match self.line {
                Some(line) => lines.any(|other| other == line) || opens_call(line),
                None => lines.next().is_some(),
            };
        self.is_used.fetch_or(covers, Ordering::Relaxed);
        covers
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }
}
