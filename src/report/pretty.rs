//! Each finding with the source that it points at.

use std::io::{self, Write};

use rayon::prelude::*;

use super::excerpt::{self, Mark};
use super::{BOLD, CYAN, Palette, RED, Report, place, summary_line};
use crate::error::Error;
use crate::model::{Finding, Severity, escape_controls, grouped};
use crate::project::{Project, Source};

/// Labels that are further apart than this get excerpts of their own.
const NEAR_LINES: usize = 4;
const MOST_NOTES: usize = 3;
/// A loop can give one place any number of findings.
const MOST_ALIKE: usize = 20;

pub fn write(out: &mut dyn Write, report: &Report, palette: Palette) -> io::Result<()> {
    let groups: Vec<&[Finding]> = report.findings.chunk_by(|a, b| (a.span, a.rule) == (b.span, b.rule)).collect();
    for batch in groups.chunks(256) {
        let rendered: Vec<String> = batch.par_iter().map(|it| render_alike(report.project, it, palette)).collect();
        rendered.iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
    }
    writeln!(out, "{}", summary_line(report.summary, palette))
}

/// Findings of one rule at one place.
fn render_alike(project: &Project, findings: &[Finding], palette: Palette) -> String {
    let (shown, others) = findings.split_at(findings.len().min(MOST_ALIKE));
    let text: String = shown.iter().map(|finding| render(project, finding, palette) + "\n").collect();
    let Some(next) = others.first() else { return text };
    let (heading, count, place) = (palette.heading(next), grouped(others.len()), place(project, next.span));
    format!("{text}{heading}: {count} more at {place}\n{}\n", help_line("`--format concise` lists them all", palette))
}

fn render(project: &Project, finding: &Finding, palette: Palette) -> String {
    let mut text = format!("{}: {}\n", palette.heading(finding), palette.paint(BOLD, &finding.message));
    let mut labels: Vec<_> = std::iter::once(&finding.mark).chain(&finding.related).enumerate().collect();
    while let Some(&(_, first)) = labels.first() {
        let file = project.file(first.span.file);
        let line = |offset: u32| file.source.line_at(offset as usize);
        let is_near = |(_, it): &mut (usize, &crate::model::Label)| {
            it.span.file == file.id && line(it.span.start).abs_diff(line(first.span.start)) <= NEAR_LINES
        };
        let near = labels.extract_if(.., is_near);
        let marks: Vec<Mark> =
            near.map(|(index, it)| Mark { range: it.span.range(), label: &it.message, is_main: index == 0 }).collect();
        text += &excerpt::render(&project.display(&file.path), &file.source, &marks, finding.severity, palette);
    }
    for note in finding.notes.iter().take(MOST_NOTES) {
        let said = note.message.strip_suffix("here").unwrap_or(&note.message);
        text += &format!("  {} {said}at {}\n", palette.paint(CYAN, "note:"), place(project, note.span));
    }
    text += &help_line(&finding.help, palette);
    match finding.remedy.as_ref().and_then(|remedy| crate::fix::spell(project, remedy)) {
        Some(fix) => {
            text + &format!(
                "  {} `--fix{}` does this\n",
                palette.paint(CYAN, "fix:"),
                if fix.is_safe { "" } else { " --unsafe-fixes" }
            )
        }
        None => text,
    }
}

fn help_line(help: &str, palette: Palette) -> String {
    format!("  {} {help}\n", palette.paint(CYAN, "help:"))
}

/// An error that stops the run, or a part of it.
pub fn render_error(error: &Error, cwd: &std::path::Path, palette: Palette) -> String {
    let mut text =
        format!("{}: {}\n", palette.paint(RED, "error"), palette.paint(BOLD, &escape_controls(&error.message)));
    if let Some(place) = &error.place {
        let (path, source) = (crate::paths::relative_path(cwd, &place.path), Source::new(place.text.clone()));
        let mark = Mark { range: place.range.clone(), label: "", is_main: true };
        text += &excerpt::render(&path, &source, &[mark], Severity::Error, palette);
    }
    text + &error.help.as_ref().map(|help| help_line(help, palette)).unwrap_or_default()
}
