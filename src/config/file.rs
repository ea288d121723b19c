//! The format of `webmcp-lint.toml`, and of the `"webmcp-lint"` key in `package.json`.

use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use super::{Budgets, Config, Globs, Origins};
use crate::error::{Error, Place, suggestion};
use crate::extract::Library;
use crate::model::{origin_of, parse_origin, quote};
use crate::project::read_text;
use crate::rules::{Level, Selector};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    exclude: Vec<Pattern>,
    include: Vec<Pattern>,
    manifests: Vec<Pattern>,
    budgets: Budgets,
    origins: Option<OriginLists>,
    rules: IndexMap<Selector, Level>,
    wrappers: Vec<Wrapper>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OriginLists {
    read: Vec<Origin>,
    write: Vec<Origin>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wrapper {
    module: String,
    export: String,
}

#[derive(Deserialize)]
struct Package {
    #[serde(rename = "webmcp-lint")]
    config: Option<File>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        let checked = globset::Glob::new(&pattern)
            .map_err(|error| format!("{} is not a glob: {}", quote(&pattern), error.kind()));
        checked.map(|_| Pattern(pattern))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Origin(String);

impl TryFrom<String> for Origin {
    type Error = String;

    fn try_from(entry: String) -> Result<Self, String> {
        match parse_origin(&entry) {
            Ok(url) if !entry.contains('*') && matches!(url.path(), "" | "/") => Ok(Origin(origin_of(&url))),
            _ => Err(format!("{} is not one secure origin, such as `https://partner.example`", quote(&entry))),
        }
    }
}

/// Nothing for a `package.json` without the key.
pub fn read(path: &Path) -> Result<Option<Config>, Error> {
    let text = read_text(path).map_err(|cause| Error::unreadable(path, cause))?;
    let parsed = match path.extension().is_some_and(|extension| extension == "json") {
        true if !text.contains("\"webmcp-lint\"") => return Ok(None),
        true => serde_json::from_str::<Package>(&text)
            .map(|package| package.config)
            .map_err(|error| json_fault(&error, &text)),
        false => toml::from_str(&text)
            .map(Some)
            .map_err(|error| (error.message().to_owned(), error.span().unwrap_or_default())),
    };
    let file = parsed.map_err(|(message, range)| {
        let place = Place { path: path.into(), text: text.clone(), range };
        Error { place: Some(Box::new(place)), ..reworded(&message) }
    })?;
    file.map(|file| file.into_config(path)).transpose()
}

impl File {
    fn into_config(self, path: &Path) -> Result<Config, Error> {
        let globs = |patterns: &[Pattern]| {
            Globs::new(patterns.iter().map(|pattern| pattern.0.as_str()))
                .map_err(|cause| Error::unreadable(path, cause))
        };
        let origins = |list: Vec<Origin>| list.into_iter().map(|origin| origin.0).collect();
        let mut levels: Vec<(Selector, Level)> = self.rules.into_iter().collect();
        levels.sort_by_key(|(selector, _)| selector.specificity());
        Ok(Config {
            folder: path.parent().unwrap_or(path).to_owned(),
            exclude: globs(&self.exclude)?,
            include: globs(&self.include)?,
            manifests: globs(&self.manifests)?,
            budgets: self.budgets,
            origins: self.origins.map(|lists| Origins { read: origins(lists.read), write: origins(lists.write) }),
            levels,
            wrappers: self.wrappers.into_iter().map(|it| Library::configured(it.module, it.export)).collect(),
        })
    }
}

/// serde_json places an error just after the token that caused it.
fn json_fault(error: &serde_json::Error, text: &str) -> (String, Range<usize>) {
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let end = text.floor_char_boundary(line_start + error.column());
    let start = text[..end].strip_suffix('"').and_then(|before| before.rfind('"')).unwrap_or(end);
    let message = error.to_string();
    (message[..message.rfind(" at line ").unwrap_or(message.len())].to_owned(), start..end)
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into a message and a suggestion.
fn reworded(message: &str) -> Error {
    if let Some((message, help)) = message.split_once("; ") {
        return Error::new(format!("bad configuration: {message}")).with_help(Some(help.to_owned()));
    }
    let what =
        [("unknown field", "key"), ("unknown variant", "value")].into_iter().find(|it| message.starts_with(it.0));
    let mut names = message.split('`').skip(1).step_by(2);
    let (Some((_, what)), Some(written)) = (what, names.next()) else {
        return Error::new(format!("bad configuration: {}", message.replace("usize", "a whole number")));
    };
    let all = || format!("use one of `{}`", names.clone().collect::<Vec<_>>().join("`, `"));
    let help = suggestion(written, names.clone()).unwrap_or_else(all);
    Error::new(format!("bad configuration: unknown {what} {}", quote(written))).with_help(Some(help))
}
