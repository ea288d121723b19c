//! The `tools` table: how much of each budget a tool uses, its hints and its origins.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{BOLD, DIM, GREEN, Palette, RED, YELLOW, counted};
use crate::lint::{Analysis, Summary};
use crate::model::{Field, Guess, Hint, Tool, escape_controls, grouped};
use crate::rules::{Measure, Policy, Usage};

pub(super) const HEADINGS: [&str; 9] =
    ["LINE", "TOOL", "NAME", "DESCRIPTION", "PARAM NAME", "PARAM TEXT", "OUTPUT", "HINTS", "EXPOSED TO"];
const BAR_CELLS: usize = 4;

type Cell = (String, Style);

pub fn write(out: &mut dyn Write, analysis: &Analysis, palette: Palette) -> io::Result<()> {
    let rows: Vec<(&Tool, [Cell; 9])> = analysis.tools().map(|tool| (tool, row(analysis, tool))).collect();
    let widths: [usize; 9] = std::array::from_fn(|column| {
        rows.iter().map(|(_, row)| row[column].0.width()).fold(HEADINGS[column].len(), usize::max)
    });
    let line = |cells: &[Cell; 9]| {
        let padded = cells
            .iter()
            .zip(widths)
            .map(|((text, style), width)| palette.paint(*style, text) + &" ".repeat(width - text.width()));
        format!("  {}", padded.collect::<Vec<_>>().join("  ").trim_end())
    };
    for in_file in rows.chunk_by(|a, b| a.0.anchor.file == b.0.anchor.file) {
        let path = analysis.project.display(&analysis.project.file(in_file[0].0.anchor.file).path);
        writeln!(out, "{}", palette.paint(BOLD, &escape_controls(&path)))?;
        writeln!(out, "{}", line(&HEADINGS.map(|heading| (heading.to_owned(), DIM))))?;
        in_file.iter().try_for_each(|(_, row)| writeln!(out, "{}", line(row)))?;
        writeln!(out)?;
    }
    let legend =
        "A number is a length, and its bar the share of the budget: ! is over it, ≥ is at least, ? is not known.";
    if !rows.is_empty() {
        writeln!(out, "{}", palette.paint(DIM, legend))?;
    }
    writeln!(
        out,
        "{}",
        count_line(&Summary { errors: 0, warnings: 0, hidden: 0, ..analysis.summary(&analysis.check()) })
    )
}

pub(super) fn count_line(summary: &Summary) -> String {
    let (files, unresolved) = (counted(summary.files, "file"), grouped(summary.unresolved));
    match summary.tools + summary.unresolved + summary.errors + summary.warnings + summary.hidden {
        0 => format!("No WebMCP tools found in {files}."),
        _ => format!("{files}, {}, {unresolved} unresolved", counted(summary.tools, "tool")),
    }
}

pub(super) fn row(analysis: &Analysis, tool: &Tool) -> [Cell; 9] {
    let budgets = analysis.settings(tool.anchor, tool.exact_name()).budgets;
    let usage = Usage::of(tool, budgets.count);
    let name: String = escape_controls(tool.exact_name().unwrap_or("(no name)")).chars().take(48).collect();
    let is_schema_unknown = tool.gaps().iter().any(|(field, _)| *field == "inputSchema");
    [
        (analysis.project.file(tool.anchor.file).source.line_at(tool.anchor.start as usize).to_string(), DIM),
        match tool.guess {
            Some(Guess::Shape) => (format!("{name} (guessed)"), YELLOW),
            _ if tool.is_refused() => (format!("{name} (refused)"), RED),
            _ => (name, Style::new()),
        },
        gauge(usage.name, budgets.name, false),
        gauge(usage.description, budgets.description, tool.description.gap().is_some()),
        gauge(usage.param_name, budgets.param_name, is_schema_unknown),
        gauge(usage.param_description, budgets.param_description, is_schema_unknown),
        gauge(usage.output, budgets.output, true),
        hints(tool),
        origins(tool),
    ]
}

fn gauge(measure: Option<Measure>, budget: usize, is_unknown: bool) -> Cell {
    let Some(Measure { length, is_exact }) = measure else {
        return (if is_unknown { "?" } else { "-" }.to_owned(), DIM);
    };
    let filled = (length * BAR_CELLS).div_ceil(budget.max(1)).min(BAR_CELLS);
    let (mark, style) = match length {
        _ if length > budget => ("!", RED),
        _ if length * 10 > budget * 9 => ("", YELLOW),
        _ => ("", GREEN),
    };
    let least = if is_exact { "" } else { "≥" };
    (format!("{}{} {least}{}{mark}", "█".repeat(filled), "░".repeat(BAR_CELLS - filled), grouped(length)), style)
}

fn hints(tool: &Tool) -> Cell {
    let names = Hint::GUIDED.into_iter().zip(["read-only", "consequential", "untrusted"]);
    let set = names.filter_map(|(hint, name)| match tool.hints.get(hint) {
        Field::Known(stated) => stated.value.then(|| name.to_owned()),
        Field::Unknown(_) => Some(format!("{name}?")),
        Field::Absent => None,
    });
    listed(set.collect(), "-")
}

fn origins(tool: &Tool) -> Cell {
    let entries =
        tool.exposures().iter().map(|entry| entry.origin.exact().map_or("?".into(), escape_controls).into_owned());
    listed(entries.collect(), if tool.exposed_to.gap().is_some() { "?" } else { "-" })
}

fn listed(items: Vec<String>, none: &str) -> Cell {
    if items.is_empty() { (none.to_owned(), DIM) } else { (items.join(", "), Style::new()) }
}
