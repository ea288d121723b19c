//! The files that git tracks. It never ignores one of those, whatever `.gitignore` says.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gix_hash::Kind;

use super::disk::read_regular_file;
use crate::error::Error;
use crate::paths::relative_path;

/// One repository's index. It is read only when an ignore rule matches.
pub struct Tracked {
    top: PathBuf,
    index: OnceLock<Result<Option<gix_index::File>, Error>>,
}

impl Tracked {
    pub fn new(top: &Path) -> Self {
        Self { top: top.to_owned(), index: OnceLock::new() }
    }

    /// Whether `path` is tracked, or is a folder with something tracked in it.
    pub fn holds(&self, path: &Path) -> bool {
        let Ok(Some(index)) = self.index.get_or_init(|| self.read()) else { return false };
        let path = relative_path(&self.top, path);
        index.entry_range(path.as_str().into()).is_some()
            || index.prefixed_entries(format!("{path}/").as_str().into()).is_some()
    }

    /// Why a tracked file may have been taken for an ignored one.
    pub fn failure(&self) -> Option<(PathBuf, Error)> {
        Some((self.top.clone(), self.index.get()?.as_ref().err()?.clone()))
    }

    fn read(&self) -> Result<Option<gix_index::File>, Error> {
        // In a submodule or a linked work tree, `.git` is a file that names the real folder.
        let link = read_regular_file(&self.top.join(".git")).unwrap_or_default();
        let path = self.top.join(link.strip_prefix("gitdir:").map_or(".git", str::trim)).join("index");
        if !path.is_file() {
            return Ok(None);
        }
        // The index does not name its hash function, but only the right one matches its checksum.
        let open = |hash| gix_index::File::at(&path, hash, false, Default::default());
        open(Kind::Sha1).or_else(|_| open(Kind::Sha256)).map(Some).map_err(|cause| Error::unreadable(&path, cause))
    }
}
