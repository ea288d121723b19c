//! String methods. Those that cut or replace keep the spans of the text that they leave.

use std::ops::Range;

use super::Arguments;
use crate::eval::budget::{LONGEST_STRING, Work};
use crate::eval::interpret::convert::string_within_limit;
use crate::eval::{Evaluator, Item, Str, Value};

/// The whole match, then each group.
type Match = Vec<Option<Range<usize>>>;

impl<'a> Evaluator<'a> {
    pub(super) fn string_method(
        &mut self,
        string: &Str<'a>,
        method: &str,
        arguments: Arguments<'_, 'a>,
    ) -> Option<Value<'a>> {
        let (span, first) = (arguments.span, arguments.value(0));
        if !self.afford(Work::Text(string.known_length())) {
            return None;
        }
        match method {
            "trim" | "trimStart" | "trimEnd" => {
                let is_space = |c: char| c.is_whitespace() && c != '\u{85}' || c == '\u{feff}';
                let kept = string.inside_spaces(is_space);
                let start = if method == "trimEnd" { 0 } else { kept.start };
                let end = if method == "trimStart" { string.known_length() } else { kept.end };
                return Some(Value::String(string.slice(self.arena, start..end)));
            }
            "concat" => {
                return Some(
                    self.concatenate(&[&[Item::one(Value::String(*string), span)], arguments.all].concat(), span),
                );
            }
            // Of a string with holes, the start is known as far as the first hole.
            "slice" | "substring" | "substr"
                if string.has_holes() && first.number() == Some(0.0) && arguments.all.len() == 2 =>
            {
                let (start, wanted) =
                    (string.before_first_hole(self.arena), arguments.value(1).number().filter(|it| *it >= 0.0)?);
                let rest = self.arena.derived([Value::String(*string)], span);
                return match start.with_holes_as("").encode_utf16().count() as f64 >= wanted {
                    true => self.string_method(&start, method, arguments),
                    false => Some(self.concatenate(&[Value::String(start), rest].map(|it| Item::one(it, span)), span)),
                };
            }
            _ => {}
        }
        let text = string.exact()?;
        let length = text.encode_utf16().count();
        let cut = |start: usize, end: usize| {
            Some(Value::String(
                string.slice(self.arena, byte_offset(&text, start)?..byte_offset(&text, end.max(start))?),
            ))
        };
        let written = string.first_span().unwrap_or(span);
        let only = || first.exact().filter(|_| arguments.all.len() == 1);
        let position =
            |found: Option<usize>| Value::from(found.map_or(-1.0, |at| text[..at].encode_utf16().count() as f64));
        Some(match method {
            "toLowerCase" | "toLocaleLowerCase" => self.arena.text(&text.to_lowercase(), written),
            "toUpperCase" | "toLocaleUpperCase" => self.arena.text(&text.to_uppercase(), written),
            "normalize" if text.is_ascii() => Value::String(*string),
            "includes" => Value::from(text.contains(&*only()?)),
            "startsWith" => Value::from(text.starts_with(&*only()?)),
            "endsWith" => Value::from(text.ends_with(&*only()?)),
            "indexOf" | "lastIndexOf" if arguments.all.len() == 2 => {
                let from = byte_offset(&text, (arguments.value(1).number()?.max(0.0) as usize).min(length))?;
                let sought = first.exact()?;
                position(match method {
                    "indexOf" => text[from..].find(&*sought).map(|at| from + at),
                    _ => text[..text.floor_char_boundary(from + sought.len())].rfind(&*sought),
                })
            }
            "substr" if arguments.all.len() == 2 => {
                let start = arguments.position(0, length, 0)?;
                cut(start, length.min(start.saturating_add(arguments.value(1).number()? as usize)))?
            }
            "indexOf" => position(text.find(&*only()?)),
            "lastIndexOf" => position(text.rfind(&*only()?)),
            "slice" => cut(arguments.position(0, length, 0)?, arguments.position(1, length, length)?)?,
            "substring" if arguments.all.iter().all(|it| it.value.number().is_some_and(|number| number >= 0.0)) => {
                let (start, end) = (arguments.position(0, length, 0)?, arguments.position(1, length, length)?);
                cut(start.min(end), start.max(end))?
            }
            "charAt" | "at" if (0.0..length as f64).contains(&first.number()?) => {
                let start = arguments.position(0, length, 0)?;
                cut(start, start + 1)?
            }
            "repeat" => {
                let count = (first.number().filter(|count| *count >= 0.0)? as usize)
                    .min(LONGEST_STRING / text.len().max(1) + 1);
                self.afford(Work::Text(count * text.len()))
                    .then(|| string_within_limit(self.arena, &[self.arena.part(&text.repeat(count), span)], span))?
            }
            "padStart" | "padEnd" => {
                let missing = (first.number().filter(|width| *width < 1e5)? as usize).saturating_sub(length);
                let filler =
                    if arguments.all.len() > 1 { arguments.value(1).exact()?.into_owned() } else { " ".to_owned() };
                let padding = [self
                    .arena
                    .part(&filler.is_ascii().then(|| filler.chars().cycle().take(missing).collect::<String>())?, span)];
                let parts = if method == "padStart" { [&padding, string.parts()] } else { [string.parts(), &padding] };
                Value::String(self.arena.string(parts.concat()))
            }
            "split" if arguments.all.len() == 1 => {
                let (mut parts, mut start) = (Vec::new(), 0);
                for groups in self.matches(string, &text, &first, true)? {
                    let [Some(found)] = &groups[..] else { return None };
                    if found.end > start && found.start < text.len() {
                        parts.push(Value::String(string.slice(self.arena, start..found.start)));
                        start = found.end;
                    }
                }
                parts.extend(
                    (!text.is_empty() || first.truthiness()?)
                        .then(|| Value::String(string.slice(self.arena, start..text.len()))),
                );
                self.array_of(parts, span)
            }
            "replace" | "replaceAll" => self.replace(string, &text, method == "replaceAll", arguments)?,
            _ => return None,
        })
    }

    /// Pays for cutting `string` at each match too. `text` is the string in one piece.
    fn matches(&mut self, string: &Str<'a>, text: &str, pattern: &Value<'a>, all: bool) -> Option<Vec<Match>> {
        let mut matches: Vec<Match> = Vec::new();
        if let Some(needle) = pattern.exact() {
            let found = text.match_indices(&*needle).map(|(at, found)| vec![Some(at..at + found.len())]);
            matches.extend(found.take(if all { usize::MAX } else { 1 }));
        } else {
            let (pattern, is_global) = self.pattern(pattern, text)?;
            let (mut found, mut left) = (pattern.regex.captures_iter(text), text.len());
            while (matches.is_empty() || all || is_global) && self.can_search(&pattern, left) {
                let Some(groups) = found.next() else { break };
                left = text.len() - groups.get_match()?.end();
                matches.push(groups.iter().map(|group| group.map(|it| it.range())).collect());
            }
        }
        self.afford(Work::Values(matches.len() * string.parts().len().div_ceil(16))).then_some(matches)
    }

    fn replace(&mut self, string: &Str<'a>, text: &str, all: bool, arguments: Arguments<'_, 'a>) -> Option<Value<'a>> {
        let (span, replacement) = (arguments.span, arguments.value(1));
        let template = replacement.exact().filter(|template| template.contains('$'));
        let (mut parts, mut start) = (Vec::new(), 0);
        for groups in self.matches(string, text, &arguments.value(0), all)? {
            let found = groups[0].clone()?;
            parts.extend_from_slice(string.slice(self.arena, start..found.start).parts());
            start = found.end;
            let inserted = if self.is_callable(&replacement) {
                let group = |range: &Option<Range<usize>>| {
                    range.clone().map_or(Value::Undefined, |it| Value::String(string.slice(self.arena, it)))
                };
                self.charge(Work::Scan(found.start / 16));
                let offset = Value::from(text[..found.start].encode_utf16().count() as f64);
                let given: Vec<Item> = groups.iter().map(group).chain([offset]).map(|it| Item::one(it, span)).collect();
                self.call(&replacement, &Value::Undefined, &given, span)
            } else {
                match &template {
                    Some(template) => self.arena.text(&substitute(template, text, &groups)?, span),
                    None => replacement,
                }
            };
            self.charge(Work::Scan(self.bulk(&inserted) + self.bulk(&replacement)));
            let inserted = self.string_of(&inserted, span);
            self.afford(Work::Values(inserted.parts().len() + string.parts().len()))
                .then(|| parts.extend_from_slice(inserted.parts()))?;
        }
        parts.extend_from_slice(string.slice(self.arena, start..text.len()).parts());
        Some(string_within_limit(self.arena, &parts, span))
    }
}

/// Fills in `$1` and `$&`.
fn substitute(template: &str, text: &str, groups: &Match) -> Option<String> {
    let mut filled = String::new();
    let mut characters = template.chars().peekable();
    while let Some(c) = characters.next() {
        let group = match (c, characters.peek()) {
            ('$', Some('&')) => 0,
            ('$', Some(digit @ '1'..='9')) if groups.len() <= 10 => digit.to_digit(10)? as usize,
            ('$', Some('`' | '\'' | '<' | '$' | '0'..='9')) => return None,
            _ => {
                filled.push(c);
                continue;
            }
        };
        characters.next();
        filled.push_str(groups.get(group)?.clone().map_or("", |range| &text[range]));
        if filled.len() > LONGEST_STRING {
            return None;
        }
    }
    Some(filled)
}

/// Nothing if the position would split a character.
fn byte_offset(text: &str, units: usize) -> Option<usize> {
    let mut counted = 0;
    for (at, c) in text.char_indices() {
        if counted >= units {
            return (counted == units).then_some(at);
        }
        counted += c.len_utf16();
    }
    (counted == units).then_some(text.len())
}
