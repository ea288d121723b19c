//! Regular expressions, as far as a linear-time engine can match them.

use std::rc::Rc;

use regex_automata::meta::{Config, Regex};
use regex_automata::util::syntax;
use rustc_hash::FxHashMap;

use crate::eval::budget::{LARGEST_PATTERN, Work};
use crate::eval::interpret::object::RegExp;
use crate::eval::{Evaluator, Kind, Value};
use crate::model::Span;

/// Compiled patterns, by source and flags.
pub(in crate::eval) type Patterns<'a> = FxHashMap<RegExp<'a>, Option<Rc<Pattern>>>;

pub(in crate::eval) struct Pattern {
    pub regex: Regex,
    /// Grows with the number of places in the pattern that a search may try at one byte.
    width: usize,
}

impl<'a> Evaluator<'a> {
    pub(in crate::eval) fn regexp(&mut self, source: &'a str, flags: &'a str, span: Span) -> Value<'a> {
        Value::Object(self.allocate(Kind::RegExp(self.arena.keep(RegExp { source, flags })), span))
    }

    /// The pattern for a pass over `text`, and whether it has the `g` flag.
    pub(super) fn pattern(&mut self, value: &Value<'a>, text: &str) -> Option<(Rc<Pattern>, bool)> {
        let Kind::RegExp(&regexp) = *self.kind(value)? else { return None };
        self.charge(Work::Scan(2 * text.len()));
        if !self.memo.patterns.contains_key(&regexp) {
            let compiled = compile(regexp.source, regexp.flags);
            self.charge(Work::Pattern(compiled.as_ref().map_or(LARGEST_PATTERN, |it| it.regex.memory_usage())));
            self.memo.patterns.insert(regexp, compiled);
        }
        Some((self.memo.patterns[&regexp].clone()?, regexp.flags.contains('g')))
    }

    /// Says whether there are steps left for a search, which at worst tries all of the pattern at each byte.
    pub(super) fn can_search(&mut self, pattern: &Pattern, bytes: usize) -> bool {
        self.afford(Work::Pattern(bytes * pattern.width.pow(2)))
    }
}

fn compile(source: &str, flags: &str) -> Option<Rc<Pattern>> {
    let mut pattern = String::with_capacity(source.len());
    let mut characters = source.chars();
    let mut is_in_class = false;
    while let Some(c) = characters.next() {
        match c {
            // JavaScript's classes are ASCII only.
            '\\' => match characters.next()? {
                'd' => pattern.push_str("[0-9]"),
                'D' => pattern.push_str("[^0-9]"),
                'w' => pattern.push_str("[0-9A-Za-z_]"),
                'W' => pattern.push_str("[^0-9A-Za-z_]"),
                'b' if !is_in_class => pattern.push_str(r"(?-u:\b)"),
                plain @ ('<' | '>' | 'A' | 'z') => pattern.push(plain),
                other => pattern.extend(['\\', other]),
            },
            '[' | '&' | '~' if is_in_class => pattern.extend(['\\', c]),
            _ => {
                is_in_class = c == '[' || is_in_class && c != ']';
                pattern.push(c);
            }
        }
    }
    let syntax = syntax::Config::new()
        .case_insensitive(flags.contains('i'))
        .multi_line(flags.contains('m'))
        .dot_matches_new_line(flags.contains('s'));
    // A pattern meets a few short texts, which would not repay the building of a quicker engine.
    let engines =
        Config::new().hybrid(false).onepass(false).auto_prefilter(false).nfa_size_limit(Some(LARGEST_PATTERN));
    let compiled = Regex::builder().syntax(syntax).configure(engines).build(&pattern);
    let regex = compiled.ok().filter(|_| !flags.contains('y'))?;
    // A class such as `\p{L}` is large, but is one place. Only a count such as `{9}` makes more than the source shows.
    let has_count = source.split('{').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let width = regex.memory_usage().div_ceil(4096).min(if has_count { usize::MAX } else { source.len() / 32 + 1 });
    Some(Rc::new(Pattern { regex, width }))
}
