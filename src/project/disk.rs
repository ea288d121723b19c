//! Reads the files that only help to understand a project, such as `package.json` and `tsconfig.json`.

use std::io;
use std::path::{Path, PathBuf};

use oxc_resolver::{FileMetadata, FileSystem, FileSystemOs, ResolveError};

use crate::files::read_text;

/// A pipe or a device might never end.
pub fn read_regular_file(path: &Path) -> io::Result<String> {
    if path.is_file() { read_text(path) } else { Err(io::ErrorKind::NotFound.into()) }
}

/// The resolver's view of the disk.
pub struct RegularFiles;

impl FileSystem for RegularFiles {
    fn new() -> Self {
        Self
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        read_regular_file(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        read_regular_file(path)
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        FileSystemOs::metadata(path)
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        FileSystemOs::symlink_metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        FileSystemOs::read_link(path)
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        crate::paths::real(path)
    }
}
