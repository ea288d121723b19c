//! What the walk leaves out, and why.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::ignore_file::IgnoreFile;
use crate::config::{Config, Globs};

const DEPENDENCIES: &[&str] = &["node_modules", "vendor", "bower_components", ".yarn", ".pnpm-store", ".venv"];
const TOOL_OUTPUT: &[&str] = &[
    ".next",
    ".nuxt",
    ".output",
    ".svelte-kit",
    ".astro",
    ".angular",
    ".vercel",
    ".netlify",
    ".turbo",
    ".cache",
    ".parcel-cache",
    ".wrangler",
    ".docusaurus",
    ".vite",
    ".nitro",
    ".vinxi",
    ".open-next",
    ".expo",
    ".wxt",
];
/// Output only at the root or beside a `package.json`: elsewhere it may be a route.
const BUILD_OUTPUT: &[&str] = &["dist", "build", "out", "coverage"];
const TESTS: &[&str] = &["test", "tests", "e2e", "__tests__", "__mocks__", "fixtures"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exclusion {
    Ignored,
    Configured,
    Dependency,
    Output,
    Test,
    Minified,
    Declarations,
    Link,
}

impl fmt::Display for Exclusion {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Exclusion::Ignored => "ignored by git",
            Exclusion::Configured => "matches `exclude`",
            Exclusion::Dependency => "dependencies",
            Exclusion::Output => "build output",
            Exclusion::Test => "tests",
            Exclusion::Minified => "minified",
            Exclusion::Declarations => "type declarations",
            Exclusion::Link => "a symbolic link",
        })
    }
}

/// What decides about the entries of one folder.
#[derive(Clone)]
pub struct Filter<'f> {
    pub config: Arc<Config>,
    /// `--exclude`, and the folder that it is relative to.
    pub flag: (&'f Globs, &'f Path),
    /// The rules of each ignore file above, with the length of its folder's path.
    pub ignores: Vec<(usize, Arc<IgnoreFile>)>,
    pub is_package_root: bool,
    /// The default exclusion of a folder above, which was entered only to look for what `include` names.
    pub inherited: Option<Exclusion>,
}

pub enum Verdict {
    Take,
    Leave(Exclusion),
    /// Leave the folder out, except for what `include` names in it.
    Search(Exclusion),
}

impl Filter<'_> {
    pub fn judge(&self, path: &Path, name: &str, is_folder: bool) -> Verdict {
        let Config { folder, exclude, include, manifests, .. } = &*self.config;
        if exclude.matches(folder, path) || self.flag.0.matches(self.flag.1, path) {
            return Verdict::Leave(Exclusion::Configured);
        }
        let default = if is_folder { self.folder_exclusion(name) } else { file_exclusion(name) };
        let Some(exclusion) =
            default.or(self.inherited).or_else(|| self.is_ignored(path, name, is_folder).then_some(Exclusion::Ignored))
        else {
            return Verdict::Take;
        };
        let is_searched = name != "node_modules" || include.names("node_modules");
        if !is_searched {
            Verdict::Leave(exclusion)
        } else if include.matches(folder, path) || manifests.matches(folder, path) {
            Verdict::Take
        } else if is_folder && (include.may_match_in(folder, path) || manifests.may_match_in(folder, path)) {
            Verdict::Search(exclusion)
        } else {
            Verdict::Leave(exclusion)
        }
    }

    fn is_ignored(&self, path: &Path, name: &str, is_folder: bool) -> bool {
        let path = path.to_str().map_or_else(|| path.to_string_lossy(), Into::into);
        let below = |folder: usize| path.get(folder..).unwrap_or_default().trim_start_matches(std::path::is_separator);
        self.ignores.iter().rev().find_map(|(folder, rules)| rules.ignores(below(*folder), name, is_folder))
            == Some(true)
    }

    fn folder_exclusion(&self, name: &str) -> Option<Exclusion> {
        if DEPENDENCIES.contains(&name) {
            Some(Exclusion::Dependency)
        } else if TOOL_OUTPUT.contains(&name) || self.is_package_root && BUILD_OUTPUT.contains(&name) {
            Some(Exclusion::Output)
        } else {
            (TESTS.contains(&name) || self.is_package_root && name == "conformance").then_some(Exclusion::Test)
        }
    }
}

fn file_exclusion(name: &str) -> Option<Exclusion> {
    let mut parts = name.split_once('.')?.1.split('.');
    let extension = parts.next_back()?;
    parts.find_map(|part| match part.to_ascii_lowercase().as_str() {
        "test" | "spec" | "cy" | "stories" => Some(Exclusion::Test),
        "min" => Some(Exclusion::Minified),
        "d" if extension.to_ascii_lowercase().ends_with("ts") => Some(Exclusion::Declarations),
        _ => None,
    })
}
