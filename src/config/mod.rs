//! Configuration files, and which one governs a folder.

mod file;
mod rules;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::cache::Cache;
use crate::error::Error;
use crate::model::Unit;
use file::{BudgetChanges, Wrapper};
pub use rules::{GROUPS, Level, Rule, Selector};

pub const FILE_NAME: &str = "webmcp-lint.toml";

#[derive(Debug, Default)]
pub struct Config {
    /// The file that it was read from.
    pub path: PathBuf,
    /// The folder that the globs are relative to.
    pub folder: PathBuf,
    pub exclude: Globs,
    pub include: Globs,
    pub manifests: Globs,
    pub budgets: Budgets,
    pub origins: Option<Origins>,
    /// A later entry wins.
    pub levels: Vec<(Selector, Level)>,
    pub overrides: Vec<Override>,
    pub wrappers: Vec<Wrapper>,
    pub page_inputs: Inputs,
    /// The requests that `page --run` lets a read-only tool send, each as `METHOD address`.
    pub page_requests: GlobSet,
}

/// The input to call a tool with, by its name.
pub type Inputs = indexmap::IndexMap<String, serde_json::Map<String, serde_json::Value>>;

#[derive(Debug)]
pub struct Override {
    paths: Option<Globs>,
    tools: Option<GlobSet>,
    budgets: BudgetChanges,
    levels: Vec<(Selector, Level)>,
}

/// What holds for one tool or one file.
pub struct Settings<'s> {
    pub budgets: Budgets,
    pub origins: Option<&'s Origins>,
    /// A later entry wins.
    levels: Vec<&'s [(Selector, Level)]>,
}

impl Config {
    /// `flags` are the levels from the command line, which win over the file.
    pub fn settings<'s>(&'s self, path: &Path, tool: Option<&str>, flags: &'s [(Selector, Level)]) -> Settings<'s> {
        let applies = |it: &&Override| {
            it.paths.as_ref().is_none_or(|paths| paths.matches(&self.folder, path))
                && it.tools.as_ref().is_none_or(|tools| tool.is_some_and(|name| tools.is_match(name)))
        };
        let mut settings =
            Settings { budgets: self.budgets, origins: self.origins.as_ref(), levels: vec![&self.levels] };
        for matching in self.overrides.iter().filter(applies) {
            settings.budgets = matching.budgets.applied_to(settings.budgets);
            settings.levels.push(&matching.levels);
        }
        settings.levels.push(flags);
        settings
    }
}

impl Settings<'_> {
    pub fn level(&self, rule: Rule) -> Level {
        let mut entries = self.levels.iter().copied().flatten();
        entries.rfind(|(selector, _)| selector.includes(rule)).map_or(rule.default_level(), |(_, level)| *level)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Budgets {
    pub description: usize,
    pub param_description: usize,
    pub name: usize,
    pub param_name: usize,
    pub output: usize,
    pub count: Unit,
}

impl Default for Budgets {
    fn default() -> Self {
        Self {
            description: 500,
            param_description: 150,
            name: 30,
            param_name: 30,
            output: 1500,
            count: Unit::default(),
        }
    }
}

/// Origins in the form that [`crate::model::origin_of`] gives.
#[derive(Debug)]
pub struct Origins {
    pub read: Vec<String>,
    pub write: Vec<String>,
}

/// Patterns as in `.gitignore`: one without a slash matches at any depth, and a folder stands for all that it holds.
#[derive(Debug, Default)]
pub struct Globs {
    set: GlobSet,
    /// The start of each pattern, up to its first wildcard.
    prefixes: Vec<String>,
}

impl Globs {
    pub fn new<'p>(patterns: impl IntoIterator<Item = &'p str>) -> Result<Self, globset::Error> {
        let (mut set, mut prefixes) = (GlobSetBuilder::new(), Vec::new());
        for pattern in patterns {
            let pattern = pattern.trim_end_matches('/');
            let pattern = match pattern.contains('/') {
                true => pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
                false => format!("**/{pattern}"),
            };
            for form in [pattern.trim_end_matches("/**"), &format!("{pattern}/**")] {
                set.add(GlobBuilder::new(form).literal_separator(true).build()?);
            }
            prefixes.push(pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())].to_owned());
        }
        Ok(Self { set: set.build()?, prefixes })
    }

    pub fn matches(&self, folder: &Path, path: &Path) -> bool {
        !self.set.is_empty() && path.strip_prefix(folder).is_ok_and(|relative| self.set.is_match(relative))
    }

    /// Whether a pattern spells out this folder's name.
    pub fn names(&self, name: &str) -> bool {
        self.prefixes.iter().any(|prefix| prefix.contains(name))
    }

    /// Whether a pattern may match something in the folder `path`.
    pub fn may_match_in(&self, folder: &Path, path: &Path) -> bool {
        let overlaps = |relative: &Path, prefix: &Path| prefix.starts_with(relative) || relative.starts_with(prefix);
        self.prefixes.iter().any(|prefix| path.strip_prefix(folder).is_ok_and(|it| overlaps(it, Path::new(prefix))))
    }
}

/// Finds the configuration for a folder, and remembers it.
#[derive(Default)]
pub struct Configs {
    /// Set by `--config` and `--no-config`, and then used everywhere.
    fixed: Option<Arc<Config>>,
    by_folder: Cache<PathBuf, Result<Arc<Config>, Error>>,
}

impl Configs {
    pub fn fixed(config: Config) -> Self {
        Self { fixed: Some(Arc::new(config)), ..Self::default() }
    }

    pub fn from_file(path: &Path) -> Result<Self, Error> {
        let path = crate::paths::real(path).map_err(|cause| Error::unreadable(path, cause))?;
        let config = file::read(&path)?;
        config.map(Self::fixed).ok_or_else(|| Error::new(format!("{} has no \"webmcp-lint\" key", path.display())))
    }

    /// The nearest configuration at or above `folder`, looking no higher than the top of its repository.
    pub fn for_folder(&self, folder: &Path) -> Result<Arc<Config>, Error> {
        if let Some(fixed) = &self.fixed {
            return Ok(fixed.clone());
        }
        let above = || match folder.parent() {
            Some(parent) if !folder.join(".git").exists() => self.for_folder(parent),
            _ => Ok(Arc::default()),
        };
        self.by_folder.get(folder.to_owned(), || self.own(folder).transpose().unwrap_or_else(above))
    }

    /// Whether this file configures its folder, or tries to.
    pub fn is_configuration(&self, path: &Path) -> bool {
        let has_name = path.ends_with(FILE_NAME) || path.ends_with("package.json");
        has_name && self.fixed.is_none() && path.is_file() && !matches!(file::read(path), Ok(None))
    }

    /// The configuration that is kept in this very folder.
    pub fn own(&self, folder: &Path) -> Result<Option<Arc<Config>>, Error> {
        let candidates = [FILE_NAME, "package.json"].map(|name| folder.join(name));
        let found = candidates
            .iter()
            .filter(|path| self.fixed.is_none() && path.is_file())
            .find_map(|it| file::read(it).transpose());
        Ok(found.transpose()?.map(Arc::new))
    }
}
