//! What the walk leaves out, and why.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::ignore_file::IgnoreFile;
use super::tracked::Tracked;
use crate::config::{Config, Globs};

const DEPENDENCIES: &[&str] = &["node_modules", "bower_components", ".yarn", ".pnpm-store", ".venv"];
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
/// The name of a folder of tests has one of these words, and no others but those of `TEST_PARTS`.
const TESTS: &[&str] = &["test", "tests", "e2e", "fixtures", "testdata"];
const TEST_PARTS: &[&str] = &["fixture", "mocks", "data", "utils", "helpers", "support", "unit", "integration"];
/// Below one of these, `vendor` is a part of the site that is about sellers.
const FEATURES: &[&str] = &["app", "pages", "routes", "views", "components", "features"];
const ASSETS: &[&str] = &["assets", "static", "public", "js", "javascript", "javascripts", "scripts", "lib"];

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
    Bundle,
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
            Exclusion::Bundle => "a bundle that repeats the source's tools",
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
    pub tracked: Arc<Tracked>,
    pub is_package_root: bool,
    /// How many parts the path of the nearest package's folder has.
    pub package_depth: usize,
    /// The exclusion of a folder above, which was entered only to look for what `include` names or git tracks.
    pub inherited: Option<Exclusion>,
}

pub enum Verdict {
    Take,
    Leave(Exclusion),
    /// Leave the folder out, except for what `include` names or git tracks in it.
    Search(Exclusion),
}

impl Filter<'_> {
    pub fn judge(&self, path: &Path, name: &str, is_folder: bool) -> Verdict {
        let Config { folder, exclude, include, manifests, .. } = &*self.config;
        if exclude.matches(folder, path) || self.flag.0.matches(self.flag.1, path) {
            return Verdict::Leave(Exclusion::Configured);
        }
        let default = if is_folder { self.folder_exclusion(path, name) } else { file_exclusion(name) };
        let is_ignored = || self.is_ignored(path, name, is_folder);
        let Some(exclusion) = default.or(self.inherited).or_else(|| is_ignored().then_some(Exclusion::Ignored)) else {
            return Verdict::Take;
        };
        let is_searched = name != "node_modules" || include.names("node_modules");
        if !is_searched {
            Verdict::Leave(exclusion)
        } else if include.matches(folder, path) || manifests.matches(folder, path) {
            Verdict::Take
        } else if exclusion == Exclusion::Ignored && self.tracked.holds(path) {
            if is_folder && !path.join(".git").exists() { Verdict::Search(exclusion) } else { Verdict::Take }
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

    /// Notes that the entries to be judged are those of a package's own folder.
    pub fn enter_package(&mut self, folder: &Path) {
        (self.is_package_root, self.package_depth) = (true, folder.iter().count());
    }

    fn folder_exclusion(&self, path: &Path, name: &str) -> Option<Exclusion> {
        let folders_above = || -> Vec<&str> {
            let names = path.parent().into_iter().flatten().skip(self.package_depth);
            names.filter_map(|name| name.to_str()).collect()
        };
        if DEPENDENCIES.contains(&name) || name == "vendor" && !is_feature(&folders_above()) {
            Some(Exclusion::Dependency)
        } else if TOOL_OUTPUT.contains(&name) || self.is_package_root && BUILD_OUTPUT.contains(&name) {
            Some(Exclusion::Output)
        } else {
            let is_tests = name == "__mocks__" || self.is_package_root && name == "conformance";
            (is_tests || is_named_for_tests(name) && !is_route(path, name, &folders_above())).then_some(Exclusion::Test)
        }
    }
}

fn is_named_for_tests(name: &str) -> bool {
    let words = || name.split(['-', '_']).filter(|word| !word.is_empty());
    words().any(|word| TESTS.contains(&word)) && words().all(|word| TESTS.contains(&word) || TEST_PARTS.contains(&word))
}

fn is_feature(above: &[&str]) -> bool {
    above.iter().rfind(|name| FEATURES.contains(name) || ASSETS.contains(name)).is_some_and(|it| FEATURES.contains(it))
}

/// Whether a framework serves this folder as a page. Many projects that are not routed by folder have an `app` too.
fn is_route(folder: &Path, name: &str, above: &[&str]) -> bool {
    let is_page = |entry: walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_routed = ["page.", "layout.", "route."].iter().any(|start| name.starts_with(start));
        (is_routed || name.contains(".component.")) && file_exclusion(&name).is_none()
    };
    match above.strip_prefix(&["src"]).unwrap_or(above) {
        _ if name.starts_with('_') => false,
        ["pages" | "routes", ..] | ["app", "pages" | "routes", ..] => true,
        _ => above.contains(&"app") && walkdir::WalkDir::new(folder).into_iter().flatten().any(is_page),
    }
}

pub(super) fn file_exclusion(name: &str) -> Option<Exclusion> {
    let mut parts = name.split_once('.')?.1.split('.');
    let extension = parts.next_back()?;
    parts.find_map(|part| match part.to_ascii_lowercase().as_str() {
        "test" | "spec" | "cy" | "stories" => Some(Exclusion::Test),
        "min" => Some(Exclusion::Minified),
        "d" if extension.to_ascii_lowercase().ends_with("ts") => Some(Exclusion::Declarations),
        _ => None,
    })
}
