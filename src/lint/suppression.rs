//! `// webmcp-lint: ignore[rule] reason` comments.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use regex::Regex;

use crate::config::{Rule, Selector};
use crate::model::Span;
use crate::project::File;

pub const MARKER: &str = "webmcp-lint:";
const COMMENT_OPENERS: &[&str] = &["//", "/*", "*", "<!--", "#", "{{--", "{{!--", "{{!", "%}", "<%--"];

/// A line of a comment that is code, not prose: it opens or closes something, or is a call, a property or a tag.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)[{(\[;]\s*$|[\w\]]\((\{|["'`]|\w*\))|\}[,)]|\w["']?: ?["'`{\[]|<\w+\s[^>]*="#)
        .expect("the pattern is valid")
});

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

/// Where a comment may stand to cover one finding.
#[derive(Default)]
pub struct Reach {
    /// The finding's own places.
    pub finding: Vec<Span>,
    /// Where its tool is named and defined.
    pub tool: Vec<Span>,
    /// The calls that register that tool and no other.
    pub calls: Vec<Span>,
}

/// A file's comments, sorted and not overlapping.
struct Comments<'c> {
    file: &'c File,
    ranges: Vec<Range<usize>>,
}

/// `embedded` are the comments of the scripts and markup that are held in strings, in any file.
pub fn find(file: &File, embedded: &[Span]) -> Vec<Suppression> {
    let (source, text) = (&file.source, &file.source.text);
    let comments = std::cell::LazyCell::new(|| Comments::of(file, embedded));
    let mut found = Vec::new();
    for at in memchr::memmem::find_iter(text.as_bytes(), MARKER) {
        let Some(comment) = comments.around(at) else { continue };
        let line = source.line_at(at);
        let range = source.line_range(line);
        let before = text[range.start.max(comment.start)..at].trim_end();
        let opens_comment = before.is_empty() || COMMENT_OPENERS.iter().any(|opener| before.ends_with(opener));
        let Some(after) = text[at + MARKER.len()..range.end].trim_start().strip_prefix("ignore") else { continue };
        // A suppression in code that is commented out is switched off with it.
        if !opens_comment || before.contains(char::is_alphanumeric) && !before.starts_with(['<', '{']) {
            continue;
        }
        let (after, line) = match after.strip_prefix("-file") {
            Some(after) => (after, None),
            None if comments.has_code(line) => (after, Some(line)),
            None => (after, Some(comments.next_code_line(line))),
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

impl<'c> Comments<'c> {
    fn of(file: &'c File, embedded: &[Span]) -> Self {
        let spans = file.module().comments.iter().chain(embedded).filter(|span| span.file == file.id);
        let mut ranges: Vec<Range<usize>> = spans.map(|span| span.range()).collect();
        ranges.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        ranges.dedup_by(|inner, outer| inner.start < outer.end);
        Self { file, ranges }
    }

    fn around(&self, at: usize) -> Option<&Range<usize>> {
        self.ranges.get(self.ranges.partition_point(|range| range.end <= at)).filter(|range| range.contains(&at))
    }

    /// Whether a line has more than comments, and the braces that JSX needs around one.
    fn has_code(&self, line: usize) -> bool {
        let range = self.file.source.line_range(line);
        let is_comment = |at: usize| self.around(at).is_some();
        self.file.source.slice(range.clone()).char_indices().any(|(offset, c)| {
            let at = range.start + offset;
            let is_brace =
                c == '{' && self.file.source.text[at + 1..].trim_start().starts_with("/*") && at + 1 < range.end
                    || c == '}' && is_comment(at.wrapping_sub(1));
            !c.is_whitespace() && !is_comment(at) && !is_brace
        })
    }

    /// Comments may be stacked, and a reason may run on. Code that is commented out still counts as the next code.
    fn next_code_line(&self, line: usize) -> usize {
        const MOST_SKIPPED: usize = 20;
        let source = &self.file.source;
        let is_disabled_code = |line: usize| {
            let range = source.line_range(line);
            let is_documentation =
                self.around(range.end.saturating_sub(1)).is_some_and(|it| source.text[it.start..].starts_with("/**"));
            !is_documentation && !source.slice(range.clone()).contains(MARKER) && CODE.is_match(source.slice(range))
        };
        let mut later = (line + 1..=source.line_at(source.text.len())).take(MOST_SKIPPED);
        later.find(|&line| self.has_code(line) || is_disabled_code(line)).unwrap_or(line + 1)
    }
}

impl Suppression {
    /// Whether it covers a finding of `rule`. If so, it counts as used.
    pub fn covers(&self, file: &File, rule: Rule, reach: &Reach) -> bool {
        let line_of = |span: &Span| (span.file == file.id).then(|| file.source.line_at(span.start as usize));
        let mut lines = reach.finding.iter().chain(&reach.tool).filter_map(line_of);
        // A factory's first argument is often on the line after its call opens.
        let opens_call = |line: usize| {
            reach.tool.iter().any(|it| line_of(it) == Some(line + 1))
                && file.source.slice(file.source.line_range(line)).trim_end().ends_with('(')
        };
        let covers = self.selector.as_ref().is_ok_and(|selector| selector.includes(rule))
            && match self.line {
                Some(line) => {
                    lines.chain(reach.calls.iter().filter_map(line_of)).any(|it| it == line) || opens_call(line)
                }
                None => lines.next().is_some(),
            };
        self.is_used.fetch_or(covers, Ordering::Relaxed);
        covers
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }
}
