//! The tools as a Markdown table, for a job summary or a project's own documentation.

use std::io::{self, Write};

use super::table::{HEADINGS, row};
use crate::lint::{Analysis, Outcome};
use crate::model::escape_controls;

pub fn write(out: &mut dyn Write, analysis: &Analysis) -> io::Result<()> {
    let headings = HEADINGS.iter().skip(1).map(|heading| format!("{}{}", &heading[..1], heading[1..].to_lowercase()));
    writeln!(out, "| {} | Defined at |\n{}|", headings.collect::<Vec<_>>().join(" | "), "|---".repeat(HEADINGS.len()))?;
    for tool in analysis.tools() {
        let cells = row(analysis, tool)
            .into_iter()
            .skip(1)
            .map(|(text, _)| text)
            .chain([super::place(&analysis.project, tool.anchor)]);
        writeln!(out, "| {} |", cells.map(|text| plain(&text)).collect::<Vec<_>>().join(" | "))?;
    }
    writeln!(out, "\n{}", super::table::count_line(&analysis.summary(&Outcome::default())))
}

/// Every mark is escaped, so that a tool's text can make no link, tag, mention or cell.
fn plain(text: &str) -> String {
    let escaped = |c: char| if c.is_ascii_punctuation() { format!("\\{c}") } else { c.to_string() };
    escape_controls(text).chars().map(escaped).collect()
}
