//! Output, one module for each format.

pub mod concise;
mod excerpt;
pub mod json;
pub mod manual;
pub mod pretty;
pub mod table;

use anstyle::{AnsiColor, Style};

use crate::lint::Summary;
use crate::model::{Finding, Severity, Span, escape_controls, grouped};
use crate::project::Project;

pub struct Report<'r> {
    pub project: &'r Project,
    pub findings: &'r [Finding],
    pub summary: &'r Summary,
}

/// Whether to write colours.
#[derive(Clone, Copy)]
pub struct Palette {
    pub is_coloured: bool,
}

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

impl Palette {
    fn paint(self, style: Style, text: &str) -> String {
        if self.is_coloured { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    /// `error[rule]`.
    fn heading(self, finding: &Finding) -> String {
        self.paint(style_of(finding.severity), &format!("{}[{}]", finding.severity.name(), finding.rule))
    }
}

fn style_of(severity: Severity) -> Style {
    if severity == Severity::Error { RED } else { YELLOW }
}

/// `path:line:column`, safe to print.
fn place(project: &Project, span: Span) -> String {
    let file = project.file(span.file);
    let position = file.source.position(span.start as usize);
    format!("{}:{}:{}", escape_controls(&project.display(&file.path)), position.line, position.column)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// The last line of a readable report.
fn summary_line(summary: &Summary, palette: Palette) -> String {
    let (files, tools) = (counted(summary.files, "file"), counted(summary.tools, "tool"));
    let unresolved = counted(summary.unresolved, "unresolved registration");
    let findings = [(summary.errors, "error", RED), (summary.warnings, "warning", YELLOW)];
    let [errors, warnings] = findings
        .map(|(count, noun, style)| palette.paint(if count > 0 { style } else { Style::new() }, &counted(count, noun)));
    match (summary.tools + summary.unresolved, summary.errors + summary.warnings) {
        (0, 0) => format!("No WebMCP tools found in {files}."),
        (_, 0) => format!("{files}, {tools}, {unresolved}: {}", palette.paint(GREEN, "no findings")),
        _ => format!("{files}, {tools}, {unresolved}: {errors}, {warnings}"),
    }
}
