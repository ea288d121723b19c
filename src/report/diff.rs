//! What `--fix` would change, as a patch.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag};

use super::Palette;
use crate::model::escape_controls;

const CONTEXT_LINES: usize = 3;

/// On a terminal, control characters are spelt out. Elsewhere the patch has the file's own bytes, so that it applies.
pub fn write(
    out: &mut dyn Write,
    path: &str,
    versions: [&[u8]; 2],
    palette: Palette,
    is_terminal: bool,
) -> io::Result<()> {
    let mut write_line = |line: &[u8]| {
        let style = match line.first().filter(|_| palette.is_coloured) {
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        write!(out, "{style}")?;
        if is_terminal {
            let shown = String::from_utf8_lossy(line).trim_end_matches('\r').replace('\t', "    ");
            out.write_all(escape_controls(&shown).as_bytes())?;
        } else {
            out.write_all(line)?;
        }
        writeln!(out, "{style:#}")
    };
    // A tab ends a name that has spaces in it.
    let end = if path.contains(' ') { "\t" } else { "" };
    write_line(format!("--- a/{path}{end}").as_bytes())?;
    write_line(format!("+++ b/{path}{end}").as_bytes())?;
    let [old, new] = versions.map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    // The default algorithm takes time that grows with the square of the number of fixes.
    for hunk in similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Patience, &old, &new), CONTEXT_LINES) {
        write_line(UnifiedHunkHeader::new(&hunk).to_string().as_bytes())?;
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            let sign: &[u8] = match change.tag() {
                ChangeTag::Equal => b" ",
                ChangeTag::Delete => b"-",
                ChangeTag::Insert => b"+",
            };
            let ended = change.value().strip_suffix(b"\n");
            write_line(&[sign, ended.unwrap_or(change.value())].concat())?;
            if ended.is_none() {
                write_line(br"\ No newline at end of file")?;
            }
        }
    }
    Ok(())
}
