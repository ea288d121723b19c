//! One line for each finding, in the form that editors and terminals link.

use std::io::{self, Write};

use super::{Palette, Report, place, summary_line};

pub fn write(out: &mut dyn Write, report: &Report, palette: Palette) -> io::Result<()> {
    for finding in report.findings {
        writeln!(out, "{}: {}: {}", place(report.project, finding.span), palette.heading(finding), finding.message)?;
    }
    writeln!(out, "{}", summary_line(report.summary, palette))
}
