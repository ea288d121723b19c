//! From an import's specifier to a file of the project. Never into `node_modules`, and without needing it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use oxc_resolver::{ResolveOptions, ResolverGeneric, TsconfigDiscovery};
use rustc_hash::FxHashMap;

use super::Project;
use super::disk::RegularFiles;
use super::links::script_path;
use super::packages::package_name;
use crate::cache::Cache;
use crate::paths::{Tail, folder_key, names_upward, real, shared_depth};
use crate::syntax::ir::{ImportKind, Name};
use crate::syntax::{Language, name_hash};

const EXTENSIONS: &[&str] = &[".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json", ".vue", ".svelte"];

#[derive(Clone)]
pub enum Target {
    /// With whether it is a guess, since only the end of its path matches.
    File(PathBuf, bool),
    /// A file that is imported as a string.
    Text(PathBuf),
    Package,
    Missing,
}

impl Target {
    pub fn file(self) -> Option<PathBuf> {
        if let Target::File(path, _) = self { Some(path) } else { None }
    }
}

#[derive(Default)]
pub(super) struct Resolver {
    /// The second also reads `tsconfig.json`, and fails when that extends a package which is not installed.
    node: OnceLock<[ResolverGeneric<RegularFiles>; 2]>,
    /// Answers so far, by folder, specifier and whether a `<script>` tag asked.
    answers: Cache<(Vec<u8>, Name, bool), Target>,
    /// Indexes of listed files, by the hash of their stem and, for an index file, of its folder's name.
    by_stem: OnceLock<FxHashMap<u64, Vec<usize>>>,
    /// For each key of an import map, the pages that have it and the address that they give it.
    import_maps: OnceLock<FxHashMap<String, Vec<(PathBuf, String)>>>,
}

impl Project {
    pub fn resolve(&self, from: &Path, specifier: &str, kind: ImportKind) -> Target {
        let key = (folder_key(from).to_vec(), specifier.into(), kind == ImportKind::ScriptTag);
        self.resolver.answers.get(key, || self.look_for(from, specifier, kind))
    }

    fn look_for(&self, from: &Path, specifier: &str, kind: ImportKind) -> Target {
        if kind == ImportKind::ScriptTag {
            return script_path(specifier)
                .and_then(|url| self.served_file(from, url))
                .map_or(Target::Missing, |path| Target::File(path, false));
        }
        let folder = from.parent().unwrap_or(from);
        let is_path = specifier.starts_with(['.', '/']);
        let mut is_guess = false;
        let found = match specifier.as_bytes() {
            _ if let Some(path) = specifier.strip_suffix("?raw") => {
                let found = self.node_resolve(folder, path).or_else(|| self.under_root(from, path));
                return found.map_or(Target::Missing, Target::Text);
            }
            // These give something other than the module.
            _ if specifier.contains("?url") || specifier.contains("?worker") => None,
            [b'.', ..] => self.node_resolve(folder, specifier),
            [b'/', ..] => self.under_root(from, specifier).or_else(|| self.served_file(from, specifier)),
            _ if specifier.contains(':') => None,
            _ if let Some(mapped) = self.by_import_map(from, specifier) => Some(mapped),
            _ if self.is_dependency(specifier) => None,
            _ => {
                let configured = self.node()[1].resolve_file(from, specifier).ok().map(|it| it.into_path_buf());
                let configured = configured.filter(|path| !is_installed(path));
                configured
                    .or_else(|| self.in_workspace(from, specifier))
                    .or_else(|| self.under_root(from, specifier))
                    .or_else(|| {
                        is_guess = true;
                        self.by_alias(from, specifier)
                    })
            }
        };
        match found.filter(|path| Language::of(path).is_some_and(|it| it != Language::Other) && !is_installed(path)) {
            Some(path) => Target::File(path, is_guess),
            None if is_path || alias_path(specifier).is_some_and(|(_, is_certain)| is_certain) => Target::Missing,
            None => Target::Package,
        }
    }

    /// `/`, `@/`, `~/` and `$lib/`, which bundlers and frameworks take from the root of the package or of its source.
    fn under_root(&self, from: &Path, specifier: &str) -> Option<PathBuf> {
        let (path, _) = alias_path(specifier).filter(|(_, is_certain)| *is_certain)?;
        let bases: &[&str] =
            if specifier.starts_with('/') { &[".", "./public"] } else { &["./src", ".", "./app", "./resources/js"] };
        bases.iter().find_map(|base| self.node_resolve(self.package_folder(from), &format!("{base}/{path}")))
    }

    /// By the import maps of the pages in the package, the nearest first.
    fn by_import_map(&self, from: &Path, specifier: &str) -> Option<PathBuf> {
        let maps = self.resolver.import_maps.get_or_init(|| {
            let pages = self.listed.iter().filter(|it| it.mentions.has_import_map());
            let entries = pages.flat_map(|page| {
                self.open(&page.path).module().import_map.clone().into_iter().map(|entry| (entry, page.path.clone()))
            });
            let mut maps: FxHashMap<String, Vec<_>> = FxHashMap::default();
            entries.for_each(|((key, address), page)| maps.entry(key).or_default().push((page, address)));
            maps
        });
        let prefixes = specifier.rmatch_indices('/').map(|(at, _)| specifier.split_at(at + 1));
        let (pages, rest) =
            [(specifier, "")].into_iter().chain(prefixes).find_map(|(key, rest)| Some((maps.get(key)?, rest)))?;
        let near = pages.iter().filter(|(page, _)| self.package_folder(page) == self.package_folder(from));
        let (page, address) = near.max_by_key(|(page, _)| (page == from, shared_depth(page, from)))?;
        self.served_file(page, &format!("{address}{rest}"))
    }

    /// The file that a URL on the site most likely serves.
    pub fn served_file(&self, from: &Path, url: &str) -> Option<PathBuf> {
        let path = url.split(['?', '#']).next().filter(|path| !path.contains("//"))?;
        let beside = real(&from.parent()?.join(path)).ok().filter(|it| !path.starts_with('/') && it.is_file());
        let path = path.trim_start_matches("../").trim_start_matches("./").trim_start_matches('/');
        let tail = Tail::new(path);
        beside.or_else(|| self.nearest(from, path, |file| tail.ends(names_upward(file))))
    }

    /// The names by which an import's last part may refer to `path`.
    pub(super) fn stems_of<'p>(&'p self, path: &'p Path) -> Vec<&'p str> {
        let name = |path: &'p Path| path.file_name().and_then(|name| name.to_str()).map(stem);
        let mut stems: Vec<&str> = name(path).into_iter().collect();
        if matches!(stems[..], ["index" | "main"]) {
            stems.extend(path.ancestors().skip(1).take(2).filter_map(name));
            stems.extend(
                path.ancestors().filter_map(|folder| self.workspace().names.get(folder)).map(|name| stem(name)),
            );
        }
        stems
    }

    fn node(&self) -> &[ResolverGeneric<RegularFiles>; 2] {
        self.resolver.node.get_or_init(|| {
            let strings = |all: &[&str]| all.iter().map(|it| (*it).to_owned()).collect::<Vec<_>>();
            let sources = [
                (".js", &[".js", ".ts", ".tsx"][..]),
                (".jsx", &[".jsx", ".tsx"]),
                (".mjs", &[".mjs", ".mts"]),
                (".cjs", &[".cjs", ".cts"]),
            ];
            let options = ResolveOptions {
                extensions: strings(EXTENSIONS),
                extension_alias: sources.iter().map(|(from, to)| ((*from).to_owned(), strings(to))).collect(),
                condition_names: strings(&["source", "browser", "import", "module", "require", "svelte"]),
                main_fields: strings(&["source", "module", "main"]),
                modules: Vec::new(),
                node_path: false,
                ..ResolveOptions::default()
            };
            let plain = ResolverGeneric::new(options.clone());
            let configured = ResolverGeneric::new(ResolveOptions {
                tsconfig: Some(TsconfigDiscovery::Auto),
                modules: strings(&["node_modules"]),
                ..options
            });
            [plain, configured]
        })
    }

    fn node_resolve(&self, folder: &Path, specifier: &str) -> Option<PathBuf> {
        self.node()[0].resolve(folder, specifier).ok().map(|found| found.into_path_buf())
    }

    fn is_dependency(&self, specifier: &str) -> bool {
        let name = package_name(specifier);
        !specifier.starts_with(['~', '$', '#'])
            && !specifier.starts_with("@/")
            && self.workspace().dependencies.contains(name)
            && !self.workspace().folders.contains_key(name)
    }

    /// A package of this repository. Its source comes first, since its build is rarely there.
    fn in_workspace(&self, from: &Path, specifier: &str) -> Option<PathBuf> {
        let name = package_name(specifier);
        let folder = self.workspace().folders.get(name)?.iter().max_by_key(|folder| shared_depth(folder, from))?;
        let inner = &specifier[name.len()..];
        let exported = self.node_resolve(folder, specifier).or_else(|| self.node_resolve(folder, &format!(".{inner}")));
        let source =
            || ["./src", ".", "./lib"].iter().filter_map(|base| self.node_resolve(folder, &format!("{base}{inner}")));
        let is_built = |path: &PathBuf| ["dist", "build", "out"].iter().any(|it| path.starts_with(folder.join(it)));
        let exported_source =
            self.node_resolve(folder, specifier).into_iter().chain(source()).find(|path| !is_built(path));
        exported_source.or(exported)
    }

    /// An alias from a framework's or bundler's configuration, which is code and is not run: the nearest file whose
    /// path ends as the specifier does.
    fn by_alias(&self, from: &Path, specifier: &str) -> Option<PathBuf> {
        let (path, _) = alias_path(specifier)?;
        let wanted = path.rsplit_once('.').filter(|_| Language::of(Path::new(path)).is_some()).map_or(path, |it| it.0);
        let wanted = Tail::new(wanted);
        self.nearest(from, path, |file| {
            let mut names = names_upward(file);
            let name = names.next().unwrap_or_default();
            let stem = &name[..name.iter().rposition(|&byte| byte == b'.').unwrap_or(name.len())];
            wanted.ends([stem].into_iter().chain(names.clone())) || stem == b"index" && wanted.ends(names)
        })
    }

    fn nearest(&self, from: &Path, path: &str, matches: impl Fn(&Path) -> bool) -> Option<PathBuf> {
        let by_stem = self.resolver.by_stem.get_or_init(|| {
            let mut by_stem: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
            for (index, file) in self.listed.iter().enumerate() {
                let mut names = names_upward(&file.path).map(|name| stem(str::from_utf8(name).unwrap_or_default()));
                let own = names.next().unwrap_or_default();
                for name in [own].into_iter().chain(names.take(usize::from(own == "index"))) {
                    by_stem.entry(name_hash(name)).or_default().push(index);
                }
            }
            by_stem
        });
        let candidates =
            by_stem.get(&name_hash(stem(path)))?.iter().map(|&index| &self.listed[index].path).filter(|it| matches(it));
        candidates.min_by_key(|it| (std::cmp::Reverse(shared_depth(it, from)), it.components().count())).cloned()
    }

    /// The files that a glob matches, relative to `from` or to its package, as `import.meta.glob` takes one.
    pub fn glob(&self, from: &Path, pattern: &str) -> Vec<&Path> {
        let (mut base, mut pattern) = (from.parent().unwrap_or(from), pattern.trim_start_matches("./"));
        while let Some(rest) = pattern.strip_prefix("../") {
            (base, pattern) = (base.parent().unwrap_or(base), rest);
        }
        let base = if pattern.starts_with('/') { self.package_folder(from) } else { base };
        let glob = globset::GlobBuilder::new(pattern.trim_start_matches('/')).literal_separator(true).build();
        let Ok(matcher) = glob.map(|glob| glob.compile_matcher()) else { return Vec::new() };
        let paths = self.listed.iter().map(|file| file.path.as_path());
        paths.filter(|path| *path != from && path.strip_prefix(base).is_ok_and(|it| matcher.is_match(it))).collect()
    }
}

fn is_installed(path: &Path) -> bool {
    path.iter().any(|part| part == "node_modules")
}

/// The last part of a specifier or path, up to its first dot.
pub(super) fn stem(specifier: &str) -> &str {
    let path = specifier.trim_end_matches('/');
    let last = path[path.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)..]
        .trim_start_matches(['$', '#', '@', '~']);
    let stem = &last[..last.bytes().position(|byte| matches!(byte, b'.' | b'?')).unwrap_or(last.len())];
    if stem.is_empty() { "index" } else { stem }
}

/// The path that an alias stands for, and whether the specifier cannot be a package.
fn alias_path(specifier: &str) -> Option<(&str, bool)> {
    let path = specifier.trim_start_matches(['@', '~', '$', '#']);
    match path.strip_prefix('/') {
        Some(path) => Some((path, true)),
        None if specifier.starts_with("$lib") => Some((path, true)),
        None => path.contains('/').then_some((path, false)),
    }
}
