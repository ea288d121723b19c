//! What `--fix` would change, as a patch.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::Palette;
use crate::fix::Changes;
use crate::model::escape_controls;
use crate::project::Project;

/// On a terminal, control characters are spelt out. Elsewhere the patch is exact, so that it can be applied.
pub fn write(
    out: &mut dyn Write,
    project: &Project,
    changes: &Changes,
    palette: Palette,
    is_terminal: bool,
) -> io::Result<()> {
    for (path, (old, new)) in &changes.files {
        let path = project.display(path);
        // The default algorithm takes time that grows with the square of the number of fixes.
        let patch = similar::TextDiff::configure()
            .algorithm(similar::Algorithm::Patience)
            .diff_lines(old, new)
            .unified_diff()
            .header(&format!("a/{path}"), &format!("b/{path}"))
            .to_string();
        for line in patch.split_terminator('\n') {
            let style = match line.as_bytes().first() {
                Some(b'+') => AnsiColor::Green.on_default(),
                Some(b'-') => AnsiColor::Red.on_default(),
                _ => Style::new(),
            };
            let shown = if is_terminal {
                escape_controls(&line.trim_end_matches('\r').replace('\t', "    ")).into_owned()
            } else {
                line.to_owned()
            };
            writeln!(out, "{}", palette.paint(style, &shown))?;
        }
    }
    Ok(())
}
