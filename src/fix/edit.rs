//! Spells out a remedy as edits that follow the file's own quotes, indentation and line ends.

use std::ops::Range;

use crate::model::{FileId, HintSite, Remedy, Span};
use crate::project::{File, Project};
use crate::syntax::Language;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// Edits of one file, in order, that are made together or not at all.
pub struct Fix {
    pub file: FileId,
    pub title: String,
    pub edits: Vec<Edit>,
    /// The browser gets exactly what it got before.
    pub is_safe: bool,
}

/// Nothing when the source is not written in a way that can be edited with certainty.
pub fn spell(project: &Project, remedy: &Remedy) -> Option<Fix> {
    let (Remedy::Boolean { span, .. }
    | Remedy::ListedString { span, .. }
    | Remedy::RenameKey { span, .. }
    | Remedy::MoveToOptions { span, .. }
    | Remedy::UseDocument { span }
    | Remedy::AddHint { site: HintSite::Beside(span) | HintSite::Annotations(span), .. }) = *remedy;
    let file = project.file(span.file);
    let (text, written) = (&file.source.text, file.source.slice(span.range()));
    let replace = |text: String| vec![Edit { range: span.range(), text }];
    let quote = written.chars().next().filter(|c| matches!(c, '"' | '\'' | '`') && written.ends_with(*c));
    let mut is_safe = false;
    let (title, mut edits) = match remedy {
        Remedy::Boolean { value, .. } => {
            let meant = match written.trim_matches(['"', '\'']) {
                "true" | "1" => true,
                "false" | "0" | "null" | "" => false,
                _ => return None,
            };
            is_safe = meant == *value;
            (format!("Write `{meant}`"), replace(meant.to_string()))
        }
        Remedy::ListedString { value, .. } => {
            let quote = quote.filter(|quote| {
                text[..span.start as usize].trim_end().ends_with(['[', ',']) && written.matches(*quote).count() == 2
            })?;
            (
                "Correct the origin".to_owned(),
                Some(replace(format!("{quote}{value}{quote}"))).filter(|_| !written.contains("${"))?,
            )
        }
        Remedy::RenameKey { name, .. } => {
            let renamed = match (quote, text[span.end as usize..].trim_start().starts_with(':')) {
                (Some(quote), true) => format!("{quote}{name}{quote}"),
                (None, true) => (*name).to_owned(),
                (None, false) if text[span.end as usize..].trim_start().starts_with([',', '}']) => {
                    format!("{name}: {written}")
                }
                _ => return None,
            };
            (format!("Rename it to `{name}`"), replace(renamed))
        }
        Remedy::AddHint { site, key, value, misplaced } => {
            let removal = misplaced.map(|property| (property.file == file.id).then(|| removal(&file, property)));
            let edits =
                [Some(add_hint(&file, *site, key, *value)?)].into_iter().chain(removal).collect::<Option<_>>()?;
            (format!("Set `{key}` in `annotations`"), edits)
        }
        Remedy::MoveToOptions { tool, call, .. } => {
            let end = tool.end as usize..call.end as usize;
            call.contains(*tool).then(|| file.source.slice(end.clone())).filter(|rest| rest.trim() == ")")?;
            let options = Edit { range: end.start..end.start, text: format!(", {{ {written} }}") };
            ("Move it to the second argument".to_owned(), vec![removal(&file, span), options])
        }
        Remedy::UseDocument { .. } => {
            // A cast to `Navigator` would no longer type-check.
            let at = span.start as usize + written.find("navigator").filter(|_| !written.contains("Navigator"))?;
            (
                "Use `document.modelContext`".to_owned(),
                vec![Edit { range: at..at + "navigator".len(), text: "document".to_owned() }],
            )
        }
    };
    edits.sort_by_key(|edit| edit.range.start);
    Some(Fix { file: file.id, title, edits, is_safe })
}

fn add_hint(file: &File, site: HintSite, key: &str, value: bool) -> Option<Edit> {
    let text = &file.source.text;
    let insert = |at: usize, text: String| Some(Edit { range: at..at, text });
    let quoted = |key: &str, like: &str| match like.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        Some(quote) => format!("{quote}{key}{quote}"),
        None if file.language == Language::Json => format!("\"{key}\""),
        None => key.to_owned(),
    };
    match site {
        HintSite::Beside(description) => {
            let (at, like) = (description.start as usize, file.source.slice(description.range()));
            // A JSX attribute is not a property.
            text[description.end as usize..].trim_start().starts_with([':', ',', '}']).then_some(())?;
            insert(
                at,
                format!(
                    "{}: {{ {}: {value} }},{}",
                    quoted("annotations", like),
                    quoted(key, like),
                    gap_before(file, at)
                ),
            )
        }
        HintSite::Annotations(span) => {
            let written = file.source.slice(span.range());
            let Some(inside) = written.strip_prefix('{') else {
                // A constant may be shared with other tools, so this tool gets a copy.
                let is_name = written.chars().all(|c| c.is_alphanumeric() || "_$.".contains(c)) && written != "null";
                let is_value = text[..span.start as usize].trim_end().ends_with(':');
                return (is_name && is_value)
                    .then(|| Edit { range: span.range(), text: format!("{{ ...{written}, {key}: {value} }}") });
            };
            let first = inside.trim_start();
            let at = span.start as usize + written.len() - first.len();
            if first.starts_with('}') {
                return Some(Edit {
                    range: span.start as usize + 1..at,
                    text: format!(" {}: {value} ", quoted(key, "")),
                });
            }
            insert(at, format!("{}: {value},{}", quoted(key, first), gap_before(file, at)))
        }
    }
}

/// What separates properties here: a new line with the indentation of this one, or a space.
fn gap_before(file: &File, at: usize) -> String {
    let line = file.source.line_at(at);
    let indentation = file.source.slice(file.source.line_range(line).start..at);
    match indentation.trim().is_empty() {
        true => format!("{}{indentation}", file.source.line_break(line)),
        false => " ".to_owned(),
    }
}

/// Removes a property with one of the commas beside it.
fn removal(file: &File, property: Span) -> Edit {
    let (text, range) = (&file.source.text, property.range());
    let before = text[..range.start].trim_end();
    let range = match text[range.end..].trim_start().strip_prefix(',') {
        Some(rest) if rest.trim_start().starts_with('}') => before.len()..text.len() - rest.len(),
        Some(rest) => range.start..text.len() - rest.trim_start().len(),
        None => before.strip_suffix(',').map_or(range.start, str::len)..range.end,
    };
    Edit { range, text: String::new() }
}
