//! Workflow commands, which GitHub Actions shows as annotations on the change.

use std::io::{self, Write};

use super::{Palette, Region, Report, summary_line};
use crate::model::escape_controls;

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    for finding in report.findings {
        let Region { path, start, end } = Region::in_repository(report.project, finding.span);
        // GitHub takes columns only within one line.
        let columns = if start.line == end.line {
            format!(",col={},endColumn={}", start.column, end.column)
        } else {
            String::new()
        };
        let (level, file) = (finding.severity.name(), data(&path).replace(':', "%3A").replace(',', "%2C"));
        let place = format!("file={file},line={},endLine={}{columns}", start.line, end.line);
        writeln!(
            out,
            "::{level} {place},title=webmcp-lint {}::{}%0A{}",
            finding.rule,
            data(&finding.message),
            data(&finding.help)
        )?;
    }
    writeln!(out, "{}", summary_line(report.summary, Palette { is_coloured: false }))
}

/// The runner also obeys its older `##[command]` form, anywhere in a line.
fn data(text: &str) -> String {
    escape_controls(text).replace('%', "%25").replace("##[", "## [")
}
