//! Applies fixes in memory until none is left, and then saves or shows the result.

mod edit;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use crate::error::Error;
use crate::lint::{Analysis, Outcome};
use crate::project::{File, Overlays};
use crate::syntax;
pub use edit::{Edit, Fix, spell};

/// One fix can uncover another, as a test of `navigator` does once the call behind it is mended.
const MOST_PASSES: usize = 8;

/// The text of each changed file, before and after.
#[derive(Default)]
pub struct Changes {
    pub files: BTreeMap<PathBuf, (String, String)>,
    pub fixed: usize,
}

/// Fixes what `analyse` finds, and gives the analysis of the result.
pub fn settle(
    mut overlays: Overlays,
    includes_unsafe: bool,
    analyse: impl Fn(&Overlays) -> Result<(Analysis, Outcome), Error>,
) -> Result<(Changes, Analysis, Outcome), Error> {
    let mut changes = Changes::default();
    for pass in 1.. {
        let (analysis, outcome) = analyse(&overlays)?;
        let mut by_file: BTreeMap<_, Vec<Fix>> = BTreeMap::new();
        let fixes = outcome.findings.iter().filter_map(|finding| spell(&analysis.project, finding.remedy.as_ref()?));
        fixes
            .filter(|fix| pass < MOST_PASSES && (fix.is_safe || includes_unsafe))
            .for_each(|fix| by_file.entry(fix.file).or_default().push(fix));
        let earlier = changes.fixed;
        for (file, fixes) in by_file.into_iter().map(|(id, fixes)| (analysis.project.file(id), fixes)) {
            let Some((text, count)) = file.is_target.then(|| apply(&file, fixes)).flatten() else { continue };
            changes.files.entry(file.path.clone()).or_insert_with(|| (file.source.text.clone(), String::new())).1 =
                text.clone();
            changes.fixed += count;
            overlays.insert(file.path.clone(), text);
        }
        if changes.fixed == earlier {
            return Ok((changes, analysis, outcome));
        }
    }
    unreachable!("the last pass applies no fix")
}

/// The new text and the number of fixes in it. Nothing if the file, or the result, does not parse.
fn apply(file: &File, mut fixes: Vec<Fix>) -> Option<(String, usize)> {
    fixes.sort_by_key(|fix| fix.edits[0].range.start);
    let (old, mut new) = (&file.source.text, String::new());
    let (mut copied, mut count) = (0, 0);
    for fix in fixes {
        // A fix that touches an earlier one waits for the next pass.
        if count > 0 && fix.edits[0].range.start <= copied
            || fix.edits.windows(2).any(|pair| pair[0].range.end > pair[1].range.start)
        {
            continue;
        }
        for Edit { range, text } in fix.edits {
            new.extend([old.get(copied..range.start)?, &text]);
            copied = range.end;
        }
        count += 1;
    }
    new += old.get(copied..)?;
    let is_sound = file.module().errors.is_empty() && syntax::parse(file.id, &new, file.language).errors.is_empty();
    (is_sound && count > 0).then_some((new, count))
}

/// Replaces a file's text in its own encoding, unless it no longer holds `old` or its bytes would not survive.
pub fn save(path: &Path, old: &str, new: &str) -> Result<(), Error> {
    let refuse = |cause: &dyn std::fmt::Display| Error::new(format!("{} was not fixed: {cause}", path.display()));
    let bytes = std::fs::read(path).map_err(|cause| refuse(&cause))?;
    let (text, encoding, is_lossy) = UTF_8.decode(&bytes);
    if is_lossy || text != old {
        return Err(refuse(&if is_lossy { "it is not valid UTF-8 or UTF-16" } else { "it changed meanwhile" }));
    }
    let mut encoded = bytes[..Encoding::for_bom(&bytes).map_or(0, |(_, length)| length)].to_vec();
    match encoding {
        _ if encoding == UTF_8 => encoded.extend(new.as_bytes()),
        _ if encoding == UTF_16BE => encoded.extend(new.encode_utf16().flat_map(u16::to_be_bytes)),
        _ => encoded.extend(new.encode_utf16().flat_map(u16::to_le_bytes)),
    }
    replace_file(path, &encoded).map_err(|cause| refuse(&cause))
}

/// Writes through a temporary file, so that a failure leaves the old contents whole.
pub fn replace_file(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    let Some(existing) = path.canonicalize().ok().filter(|path| path.is_file()) else {
        return std::fs::write(path, contents);
    };
    let mut temporary = tempfile::NamedTempFile::new_in(existing.parent().unwrap_or(&existing))?;
    temporary.write_all(contents)?;
    temporary.as_file().set_permissions(existing.metadata()?.permissions())?;
    temporary.persist(existing)?;
    Ok(())
}
