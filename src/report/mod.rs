//! Output, one module for each format.

pub mod account;
pub mod concise;
pub mod diff;
mod excerpt;
pub mod github;
pub mod gitlab;
pub mod json;
pub mod manual;
pub mod markdown;
pub mod pretty;
mod recognise;
pub mod sarif;
pub mod table;

use anstyle::{AnsiColor, Style};

use crate::lint::{Identity, Summary, digest};
use crate::model::{Finding, Severity, Span, escape_controls, grouped};
use crate::project::{Position, Project};
pub use recognise::is_report;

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

/// A span as the user's tools address it.
struct Region {
    path: String,
    start: Position,
    end: Position,
}

impl Region {
    fn of(project: &Project, span: Span) -> Self {
        let file = project.file(span.file);
        let [start, end] = [span.start, span.end].map(|offset| file.source.position(offset as usize));
        Self { path: project.display(&file.path), start, end }
    }

    /// For a code host, which knows a file by its path from the top level of the repository.
    fn in_repository(project: &Project, span: Span) -> Self {
        Self { path: project.display_from_top(&project.file(span.file).path), ..Self::of(project, span) }
    }
}

/// `path:line:column`, safe to print.
fn place(project: &Project, span: Span) -> String {
    let Region { path, start, .. } = Region::of(project, span);
    format!("{}:{}:{}", escape_controls(&path), start.line, start.column)
}

/// For each finding, an identity that stays the same when lines move, on every machine and in every release:
/// a hash, and which of the findings with that hash it is.
fn fingerprints(report: &Report) -> impl Iterator<Item = (String, usize)> {
    let mut seen = rustc_hash::FxHashMap::default();
    report.findings.iter().map(move |finding| {
        let identities = Identity::all_of(report.project, finding);
        let Identity { path, rule, tool, .. } = &identities[0];
        let subjects = identities.iter().filter(|it| it.tool == *tool && !it.subject.is_empty());
        let key = format!("{rule}\0{}\0{tool}", report.project.display_from_top(path));
        let hash = digest(&subjects.fold(key, |key, it| format!("{key}\0{}", it.subject)));
        (hash.clone(), *seen.entry(hash).and_modify(|count| *count += 1).or_insert(1))
    })
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// The last line of a readable report.
fn summary_line(summary: &Summary, palette: Palette) -> String {
    let counts = table::count_line(summary);
    let findings = [(summary.errors, "error", RED), (summary.warnings, "warning", YELLOW)];
    let [errors, warnings] = findings
        .map(|(count, noun, style)| palette.paint(if count > 0 { style } else { Style::new() }, &counted(count, noun)));
    let hidden = if summary.hidden > 0 {
        format!(" ({} suppressed or in the baseline)", grouped(summary.hidden))
    } else {
        String::new()
    };
    let hidden = match summary.unmeasured {
        Some(count @ 1..) => format!("{hidden}; {} unmeasured", counted(count, "output")),
        _ => hidden,
    };
    match (summary.tools + summary.hidden, summary.errors + summary.warnings) {
        (0, 0) => format!("{counts}{hidden}"),
        (_, 0) => format!("{counts}: {}{hidden}", palette.paint(GREEN, "no findings")),
        _ => format!("{counts}: {errors}, {warnings}{hidden}"),
    }
}
