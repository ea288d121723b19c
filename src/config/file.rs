//! The format of `webmcp-lint.toml`, and of the `"webmcp-lint"` key in `package.json`.

use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use super::{Budgets, Config, Globs, Level, Origins, Override, Selector};
use crate::error::{Error, Place, suggestion};
use crate::files::read_text;
use crate::model::{Unit, origin_of, parse_origin, quote};

/// The configuration of webmcp-lint.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(title = "webmcp-lint"))]
#[serde(default, deny_unknown_fields)]
struct File {
    /// Paths to leave out.
    exclude: Vec<Pattern>,
    /// Paths to check although they are left out by default.
    include: Vec<Pattern>,
    /// JSON files that list tools.
    manifests: Vec<Pattern>,
    budgets: BudgetChanges,
    origins: Option<OriginLists>,
    /// The level of a rule or of a group of rules.
    rules: IndexMap<Selector, Level>,
    overrides: Vec<OverrideEntry>,
    wrappers: Vec<Wrapper>,
    page: PageSettings,
}

/// For `webmcp-lint page --run`.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct PageSettings {
    /// The input for each named tool. A tool named here is called even if it changes data.
    inputs: super::Inputs,
    /// Requests that read-only tools may send besides GET and HEAD, such as `POST /api/search` or `WS /live`.
    allow: Vec<Pattern>,
}

/// Limits in characters. A value equal to its budget passes.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct BudgetChanges {
    description: Option<usize>,
    param_description: Option<usize>,
    name: Option<usize>,
    param_name: Option<usize>,
    output: Option<usize>,
    count: Option<Unit>,
}

impl BudgetChanges {
    pub fn applied_to(&self, budgets: Budgets) -> Budgets {
        Budgets {
            description: self.description.unwrap_or(budgets.description),
            param_description: self.param_description.unwrap_or(budgets.param_description),
            name: self.name.unwrap_or(budgets.name),
            param_name: self.param_name.unwrap_or(budgets.param_name),
            output: self.output.unwrap_or(budgets.output),
            count: self.count.unwrap_or(budgets.count),
        }
    }
}

/// The origins that tools may be exposed to. Any other is an error.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct OriginLists {
    /// May be given read-only tools.
    read: Vec<Origin>,
    /// May be given any tool.
    write: Vec<Origin>,
}

/// Other budgets or levels for the tools that match both `paths` and `tools`.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct OverrideEntry {
    paths: Option<Vec<Pattern>>,
    /// Globs of tool names.
    tools: Option<Vec<Pattern>>,
    budgets: BudgetChanges,
    rules: IndexMap<Selector, Level>,
}

/// A package's function that registers the tool, or the array of tools, that it is given.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Wrapper {
    pub module: String,
    pub export: String,
}

#[derive(Deserialize)]
struct Package {
    #[serde(rename = "webmcp-lint")]
    config: Option<File>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
        let levels = |rules: IndexMap<Selector, Level>| {
            let mut levels: Vec<(Selector, Level)> = rules.into_iter().collect();
            levels.sort_by_key(|(selector, _)| selector.specificity());
            levels
        };
        let names = |patterns: &[Pattern]| {
            let globs = patterns.iter().filter_map(|pattern| globset::Glob::new(&pattern.0).ok());
            globset::GlobSet::new(globs).map_err(|cause| Error::unreadable(path, cause))
        };
        let overrides = self.overrides.into_iter().map(|entry| {
            let (paths, tools) =
                (entry.paths.as_deref().map(globs).transpose()?, entry.tools.as_deref().map(names).transpose()?);
            Ok(Override { paths, tools, budgets: entry.budgets, levels: levels(entry.rules) })
        });
        Ok(Config {
            path: path.to_owned(),
            folder: path.parent().unwrap_or(path).to_owned(),
            exclude: globs(&self.exclude)?,
            include: globs(&self.include)?,
            manifests: globs(&self.manifests)?,
            budgets: self.budgets.applied_to(Budgets::default()),
            origins: self.origins.map(|lists| Origins { read: origins(lists.read), write: origins(lists.write) }),
            levels: levels(self.rules),
            overrides: overrides.collect::<Result<_, Error>>()?,
            wrappers: self.wrappers,
            page_requests: names(&self.page.allow)?,
            page_inputs: self.page.inputs,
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_json_schema_is_current() {
        let schema = serde_json::to_string_pretty(&schemars::schema_for!(super::File)).expect("a schema") + "\n";
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/webmcp-lint.schema.json");
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            std::fs::write(path, &schema).expect("the schema is written");
        }
        assert_eq!(std::fs::read_to_string(path).expect("the schema"), schema, "run `UPDATE_GENERATED=1 cargo test`");
    }
}
