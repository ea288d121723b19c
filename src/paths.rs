//! The one place that makes absolute, normalised paths, and the operations on them. Those work on bytes, since `Path`'s
//! own parse each part again and again.

use std::cmp::Ordering;
use std::io;
use std::path::{Component, Path, PathBuf};

/// The path of something that exists, with links followed. On Windows it has no `\\?\`, like the resolver's paths.
pub fn real(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// The path that something has, or would have if it were created.
pub fn intended(path: &Path) -> PathBuf {
    real(path).unwrap_or_else(|_| {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        match (absolute.parent().map(intended), absolute.components().next_back()) {
            (Some(folder), Some(Component::ParentDir)) => folder.parent().unwrap_or(&folder).to_owned(),
            (Some(folder), Some(name)) => folder.join(name),
            _ => absolute,
        }
    })
}

/// The top level of the git repository that `folder` is in.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|it| it.join(".git").exists())
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

fn is_separator(byte: &u8) -> bool {
    std::path::is_separator(char::from(*byte))
}

/// The parts of a path, the last one first.
pub fn names_upward(path: &Path) -> impl Iterator<Item = &[u8]> + Clone {
    bytes(path).rsplit(is_separator)
}

pub fn name(path: &Path) -> &[u8] {
    names_upward(path).next().unwrap_or_default()
}

/// A file's folder, as a key for a cache.
pub fn folder_key(path: &Path) -> &[u8] {
    &bytes(path)[..bytes(path).iter().rposition(is_separator).unwrap_or(0)]
}

/// Whether `path` is `folder` or lies in it.
pub fn is_under(path: &Path, folder: &Path) -> bool {
    let rest = bytes(path).strip_prefix(bytes(folder));
    rest.is_some_and(|rest| rest.first().is_none_or(is_separator) || bytes(folder).last().is_some_and(is_separator))
}

/// The order of `Path`, in which a separator comes before any other character.
pub fn order(a: &Path, b: &Path) -> Ordering {
    let same = bytes(a).iter().zip(bytes(b)).take_while(|(a, b)| a == b).count();
    let rank = |path| bytes(path).get(same).map(|byte| (!is_separator(byte), *byte));
    rank(a).cmp(&rank(b))
}

/// The parts of a URL's or a specifier's path, the last one first.
pub struct Tail<'t>(Vec<&'t [u8]>);

impl<'t> Tail<'t> {
    pub fn new(path: &'t str) -> Self {
        Self(path.rsplit('/').filter(|part| !matches!(*part, "" | ".")).map(str::as_bytes).collect())
    }

    /// `names` are as [`names_upward`] gives them.
    pub fn ends<'n>(&self, mut names: impl Iterator<Item = &'n [u8]>) -> bool {
        self.0.iter().all(|part| names.next() == Some(part))
    }
}

/// `path` as seen from `cwd`, with `/` between its parts.
pub fn relative_path(cwd: &Path, path: &Path) -> String {
    let shared = shared_depth(cwd, path);
    let up = cwd.components().skip(shared).map(|_| Component::ParentDir);
    let parts: Vec<_> =
        up.chain(path.components().skip(shared)).map(|part| part.as_os_str().to_string_lossy()).collect();
    if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
}

/// How many leading parts two paths have in common.
pub fn shared_depth(a: &Path, b: &Path) -> usize {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_parts_match() {
        let path = Path::new("/shop/src/lib/tools.ts");
        let under = ["/", "/shop", "/shop/src/lib/tools.ts", "/sho", "/shop/lib"].map(|it| is_under(path, it.as_ref()));
        assert_eq!(under, [true, true, true, false, false]);
        let ends = ["lib/tools.ts", "lib//./tools.ts", "ib/tools.ts"].map(|it| Tail::new(it).ends(names_upward(path)));
        assert_eq!(ends, [true, true, false]);
    }

    #[test]
    fn the_order_is_that_of_paths() {
        let paths = ["/a", "/a/b", "/a-b", "/a.js", "/ab"].map(Path::new);
        for (a, b) in paths.iter().flat_map(|a| paths.iter().map(move |b| (a, b))) {
            assert_eq!(order(a, b), a.cmp(b));
        }
    }
}
