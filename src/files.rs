//! Reads whole files as text, and writes files so that a failure leaves the old contents whole.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;

use crate::paths;

pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned())
}

/// Creates or replaces a file through a temporary one. A link to it, its permissions and its owner are kept.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = path.metadata().ok();
    // A device or a pipe, such as `/dev/stdout`, holds nothing to lose.
    if existing.as_ref().is_some_and(|it| !it.is_file()) {
        return fs::write(path, contents);
    }
    let path = paths::intended(&path.read_link().map_or(path.to_owned(), |target| path.with_file_name(target)));
    if let Some(existing) = &existing {
        // Renaming over a file asks only for the folder's permission, and root may write anything.
        if existing.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        File::options().write(true).open(&path)?;
    }
    let create = |name: &Path| File::options().write(true).create_new(true).open(name);
    let mut temporary = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    let takes_its_place = existing.as_ref().is_none_or(|it| take_over_identity(temporary.as_file(), it));
    if let Some(existing) = &existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    temporary.as_file_mut().write_all(contents)?;
    temporary.as_file().sync_all()?;
    if takes_its_place {
        return temporary.persist(path).map(drop).map_err(|failure| failure.error);
    }
    // The temporary file shows that there is room, and stays as a copy if writing in place fails all the same.
    fs::write(&path, contents).map_err(|cause| match temporary.keep() {
        Ok((_, copy)) => io::Error::other(format!("{cause}; its new contents are in {}", copy.display())),
        Err(_) => cause,
    })
}

/// False if a rename would change the file's owner, or part it from its other hard links.
#[cfg(unix)]
fn take_over_identity(new: &File, old: &Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    old.nlink() == 1 && fchown(new, Some(old.uid()), Some(old.gid())).is_ok()
}

#[cfg(not(unix))]
fn take_over_identity(_: &File, _: &Metadata) -> bool {
    true
}
