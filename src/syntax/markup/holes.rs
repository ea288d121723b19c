//! Finds template syntax, so that it can be covered with a mask of the same length and the rest parsed in place.

use std::ops::Range;

use crate::syntax::{Flavour, HOLE};

#[derive(Clone, Debug)]
pub struct Hole {
    pub range: Range<usize>,
    pub kind: HoleKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HoleKind {
    /// Prints something. The range is that of the JavaScript expression, where the language uses one.
    Value(Option<Range<usize>>),
    /// Starts a condition or a loop.
    Open,
    Else,
    Close,
    /// A comment, or a statement that prints nothing.
    Silent,
}

const DELIMITERS: &[(&str, &str)] = &[
    ("<?php", "?>"),
    ("<?=", "?>"),
    ("<%", "%>"),
    ("{{--", "--}}"),
    ("{{!--", "--}}"),
    ("{{{", "}}}"),
    ("{{", "}}"),
    ("{%", "%}"),
    ("{# ", "#}"),
    ("{!!", "!!}"),
];
pub const RAW_HTML: &str = "@html ";
const OPENERS: &[&str] = &[
    "if", "unless", "for", "foreach", "forelse", "each", "while", "range", "with", "switch", "case", "await", "auth",
    "guest", "isset", "can", "ifequal", "key", "snippet", "defer",
];
const ALTERNATIVES: &[&str] = &["else", "elif", "elsif", "elseif", "when", "empty", "then", "catch"];
const SILENT_WORDS: &[&str] = &[
    "set",
    "assign",
    "load",
    "extends",
    "block",
    "section",
    "push",
    "csrf",
    "csrf_token",
    "raw",
    "verbatim",
    "define",
];
const PRINTING_DIRECTIVES: &[&str] = &["json", "js", "lang", "include", "yield", "route", "checked", "selected"];

pub fn find(text: &str, flavour: Flavour) -> Vec<Hole> {
    let mut holes = Vec::new();
    let mut missing_closers = Vec::new();
    let (mut at, mut dead_ends) = (0, 0);
    while let Some(found) = memchr::memchr3(b'<', b'{', b'@', &text.as_bytes()[at..]) {
        at += found;
        let hole = match flavour {
            Flavour::Html | Flavour::Razor if text[at..].starts_with('@') => directive(text, at, flavour),
            Flavour::Razor
                if let Some(tag) = ["<text>", "</text>"].iter().find(|tag| text[at..].starts_with(**tag)) =>
            {
                Some(Hole { range: at..at + tag.len(), kind: HoleKind::Silent })
            }
            Flavour::Html | Flavour::Razor => delimited(text, at, &mut missing_closers),
            _ if let Some(end) = raw_text_end(text, at) => {
                // Only the opening tag of a script or style can hold expressions.
                at = tag_holes(text, at, flavour, &mut holes).max(end);
                continue;
            }
            _ => component_expression(text, at, flavour),
        };
        // Each opener that leads nowhere costs a long search, and so many of them mean that this is no template.
        let is_opener = match text.as_bytes()[at] {
            b'@' => {
                text[at + 1 + first_word(&text[at + 1..]).len()..].trim_start_matches(' ').starts_with('(')
                    && statement_kind(first_word(&text[at + 1..])) == HoleKind::Open
            }
            b'{' => matches!(flavour, Flavour::Svelte | Flavour::Astro) || text[at..].starts_with("{{"),
            _ => text[at..].starts_with("<!--") && !matches!(flavour, Flavour::Html | Flavour::Razor),
        };
        dead_ends += usize::from(hole.is_none() && is_opener);
        if dead_ends > 256 {
            break;
        }
        at = hole.as_ref().map_or(at + 1, |hole| hole.range.end);
        holes.extend(hole);
    }
    holes
}

/// The template language's own comments, and the lines of its code that hold nothing but a comment.
pub fn comments(text: &str, holes: &[Hole]) -> Vec<Range<usize>> {
    const OPENERS: &[&str] = &["{{--", "{{!", "{# ", "<%#", "<%--", "@*", "<!--"];
    let mut comments = Vec::new();
    for (index, Hole { range, .. }) in holes.iter().enumerate() {
        let written = &text[range.clone()];
        let code = written.strip_prefix("<?php").unwrap_or(written).trim_start_matches(['<', '%', '{', '-', ' ']);
        if OPENERS.iter().any(|opener| written.starts_with(opener))
            || code.starts_with("/*") && !code.contains(['"', '\'', '`'])
        {
            comments.push(range.clone());
        } else if written.starts_with("{%") && first_word(code) == "comment" {
            comments.push(range.start..holes.get(index + 1).map_or(range.end, |end| end.range.end));
        } else {
            let mut start = range.end - code.len();
            for line in code.split_inclusive('\n') {
                let rest = line.trim_start();
                if ["//", "/*", "* ", "# "].iter().any(|opener| rest.starts_with(opener)) {
                    let from =
                        if start + code.len() == range.end { range.start } else { start + line.len() - rest.len() };
                    comments.push(from..start + line.trim_end().len());
                }
                start += line.len();
            }
        }
    }
    comments
}

/// `text` with each hole covered. In a script, a hole that prints nothing becomes a comment.
pub fn mask(text: &str, within: Range<usize>, holes: &[Hole], is_script: bool) -> String {
    let mut masked = String::with_capacity(within.len());
    let mut at = within.start;
    for hole in inside(holes, within.clone()) {
        masked.push_str(&text[at..hole.range.start]);
        let length = hole.range.len();
        match hole.kind {
            HoleKind::Value(_) => cover(&mut masked, "", length, ""),
            _ => cover(&mut masked, if is_script { "/*" } else { "" }, length, if is_script { "*/" } else { "" }),
        }
        at = hole.range.end;
    }
    masked + &text[at..within.end]
}

fn cover(masked: &mut String, open: &str, length: usize, close: &str) {
    match length.checked_sub(open.len() + HOLE.len() + close.len()) {
        Some(padding) => masked.extend([open, HOLE, &"$".repeat(padding), close]),
        None => masked.push_str(&" ".repeat(length)),
    }
}

pub fn inside(holes: &[Hole], range: Range<usize>) -> &[Hole] {
    let from = &holes[holes.partition_point(|hole| hole.range.start < range.start)..];
    &from[..from.partition_point(|hole| hole.range.end <= range.end)]
}

/// The same holes, with every `else` branch made a part of one, so that only first branches are left.
pub fn without_else_branches(holes: &[Hole]) -> Vec<Hole> {
    let mut kept: Vec<Hole> = Vec::new();
    let mut skipping = 0usize;
    for hole in holes {
        match kept.last_mut().filter(|_| skipping > 0) {
            Some(last) => {
                last.range.end = hole.range.end;
                skipping =
                    skipping + usize::from(hole.kind == HoleKind::Open) - usize::from(hole.kind == HoleKind::Close);
            }
            None => {
                skipping = usize::from(hole.kind == HoleKind::Else);
                kept.push(hole.clone());
            }
        }
    }
    kept
}

fn delimited(text: &str, at: usize, missing_closers: &mut Vec<&'static str>) -> Option<Hole> {
    let &(open, close) = DELIMITERS.iter().find(|(open, _)| text[at..].starts_with(open))?;
    let start = at + open.len();
    let found = if missing_closers.contains(&close) { None } else { text[start..].find(close) };
    let (mut code, mut end) = match found {
        Some(length) => (&text[start..start + length], start + length + close.len()),
        None if open == "<?php" => (&text[start..], text.len()),
        None => {
            missing_closers.push(close);
            return None;
        }
    };
    // PHP that prints a script from a string or heredoc: leave the script to be read.
    if let Some(script) = code.find("<script").filter(|_| open == "<?php") {
        (code, end) = (&code[..script], start + script);
    }
    let kind = match open {
        "{{--" | "{{!--" | "{# " => HoleKind::Silent,
        "<?=" | "{!!" | "{{{" => HoleKind::Value(None),
        "<%" if code.starts_with('=') => HoleKind::Value(None),
        "<%" if code.starts_with('#') => HoleKind::Silent,
        "{{" if code.starts_with('!') || code.trim_start_matches(['-', ' ']).starts_with("/*") => HoleKind::Silent,
        _ => statement_kind(code),
    };
    Some(Hole { range: at..end, kind })
}

fn statement_kind(code: &str) -> HoleKind {
    let code = code.trim_matches(|c: char| c.is_whitespace() || matches!(c, '-' | '~' | '_'));
    let word = first_word(code.trim_start_matches(['}', ' ', '#', ':', '^']));
    let closed = word.strip_prefix("end");
    if ALTERNATIVES.contains(&word) {
        HoleKind::Else
    } else if code.starts_with(['/', '}']) || closed.is_some_and(|word| word.is_empty() || OPENERS.contains(&word)) {
        HoleKind::Close
    } else if OPENERS.contains(&word) || code.ends_with(['{', '|']) || code.ends_with(" do") {
        HoleKind::Open
    } else if SILENT_WORDS.contains(&closed.unwrap_or(word)) {
        HoleKind::Silent
    } else {
        HoleKind::Value(None)
    }
}

fn first_word(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())]
}

/// Blade's and Angular's `@if (...)`, and Razor's `@Model.Name`.
fn directive(text: &str, at: usize, flavour: Flavour) -> Option<Hole> {
    if text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '@') {
        return None;
    }
    let word = first_word(&text[at + 1..]);
    let mut end = at + 1 + word.len();
    let kind = statement_kind(word);
    let is_value = matches!(kind, HoleKind::Value(_));
    if flavour == Flavour::Razor && is_value {
        if text[end..].starts_with('*') {
            return Some(Hole { range: at..end + text[end..].find("*@")? + 2, kind: HoleKind::Silent });
        }
        loop {
            match text.as_bytes().get(end) {
                Some(b'(' | b'[') => end = bracket_end(text, end)?,
                Some(b'.') if !first_word(&text[end + 1..]).is_empty() => end += 1 + first_word(&text[end + 1..]).len(),
                _ => return (end > at + 1).then_some(Hole { range: at..end, kind }),
            }
        }
    }
    let arguments = text[end..].strip_prefix(' ').unwrap_or(&text[end..]);
    if is_value && !(PRINTING_DIRECTIVES.contains(&word) && arguments.starts_with('(')) {
        return None;
    }
    if arguments.starts_with('(') {
        end = bracket_end(text, text.len() - arguments.len())?;
    } else if kind == HoleKind::Open && !matches!(word, "auth" | "guest") {
        return None;
    }
    Some(Hole { range: at..end, kind })
}

/// Vue's `{{ a }}`, and Svelte's and Astro's `{a}`.
fn component_expression(text: &str, at: usize, flavour: Flavour) -> Option<Hole> {
    let braces = if flavour == Flavour::Vue { "{{" } else { "{" };
    if text[at..].starts_with("<!--") {
        return Some(Hole { range: at..at + text[at..].find("-->")? + 3, kind: HoleKind::Silent });
    }
    if !text[at..].starts_with(braces) {
        return None;
    }
    let end = bracket_end(text, at)?;
    let code = at + braces.len()..end - braces.len();
    let source = text.get(code.clone())?;
    let kind = match source.as_bytes().first() {
        Some(b'#' | b':' | b'/') if flavour == Flavour::Svelte => statement_kind(source),
        Some(b'@') if source.starts_with(RAW_HTML) => HoleKind::Value(Some(code.start + RAW_HTML.len()..code.end)),
        Some(b'@') => HoleKind::Value(None),
        // A script under a condition is still a script.
        _ if flavour == Flavour::Astro && source.contains("</script") && !source.contains('`') => return None,
        _ => HoleKind::Value(Some(code)),
    };
    Some(Hole { range: at..end, kind })
}

/// Where the content of a script or style that opens at `at` ends, or `at` itself when the tag closes itself.
fn raw_text_end(text: &str, at: usize) -> Option<usize> {
    let name = first_word(text[at..].strip_prefix('<')?);
    if !matches!(name, "script" | "style") {
        return None;
    }
    let tag_end = tag_holes(text, at, Flavour::Astro, &mut Vec::new());
    if text[..tag_end].ends_with("/>") {
        return Some(at);
    }
    Some(text[tag_end..].find(&format!("</{name}")).map_or(text.len(), |length| tag_end + length))
}

/// Collects the holes in the tag that opens at `at`, and returns its end.
fn tag_holes(text: &str, mut at: usize, flavour: Flavour, holes: &mut Vec<Hole>) -> usize {
    while let Some(found) = memchr::memchr2(b'>', b'{', &text.as_bytes()[at..]) {
        at += found;
        if text.as_bytes()[at] == b'>' {
            return at + 1;
        }
        let hole = component_expression(text, at, flavour);
        at = hole.as_ref().map_or(at + 1, |hole| hole.range.end);
        holes.extend(hole);
    }
    text.len()
}

/// The offset after the bracket that closes the one at `start`.
fn bracket_end(text: &str, start: usize) -> Option<usize> {
    const LONGEST_EXPRESSION: usize = 64 << 10;
    let bytes = &text.as_bytes()[..text.len().min(start + LONGEST_EXPRESSION)];
    let open = bytes[start];
    let close = if open == b'(' { b')' } else { open + 2 };
    let (mut depth, mut at) = (0, start);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' | b'\'' if !bytes[at - 1].is_ascii_alphanumeric() => {
                at += crate::syntax::limits::string_length(&bytes[at..]);
            }
            _ if byte == open => depth += 1,
            _ if byte == close && depth == 1 => return Some(at + 1),
            _ if byte == close => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    None
}

/// Scripts that a template's helper or a PHP heredoc holds, with no `<script>` tag around them.
pub fn untagged_scripts(text: &str) -> Vec<Range<usize>> {
    const BLOCKS: &[(&str, &str, &str)] = &[
        ("<<<JS", "\n", "JS;"),
        ("<<<'JS'", "\n", "JS;"),
        ("<<<JS", "\n", "JS\n"),
        ("<<<'JS'", "\n", "JS\n"),
        ("javascript_tag", "%>", "<% end %>"),
        ("{% javascript ", "%}", "{% endjavascript"),
    ];
    let blocks = BLOCKS.iter().flat_map(|&(mark, opener_end, closer)| {
        memchr::memmem::find_iter(text.as_bytes(), mark).take(64).filter_map(move |at| {
            let start = at + text[at..].find(opener_end)? + opener_end.len();
            Some(start..start + text[start..].find(closer)?)
        })
    });
    let mut scripts: Vec<Range<usize>> = blocks.filter(|it| !text[it.clone()].contains("<script")).collect();
    scripts.sort_by_key(|range| (range.start, range.end));
    scripts.dedup_by_key(|range| range.start);
    scripts
}

/// PHP's `$name` and `{$name}` in a heredoc.
pub fn php_variables(text: &str, within: Range<usize>) -> Vec<Hole> {
    let mut holes: Vec<Hole> = Vec::new();
    for (found, _) in text[within.clone()].match_indices('$') {
        let at = within.start + found;
        let name = first_word(&text[at + 1..]).len();
        let range = if text[..at].ends_with('{') {
            bracket_end(text, at - 1).map(|end| at - 1..end)
        } else {
            Some(at..at + 1 + name)
        };
        let is_new = |range: &Range<usize>| name > 1 && holes.last().is_none_or(|last| last.range.end <= range.start);
        holes.extend(range.filter(is_new).map(|range| Hole { range, kind: HoleKind::Value(None) }));
    }
    holes
}
