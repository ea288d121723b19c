//! The JSON formats. They have types of their own, so that the model can change without changing them.

use std::io::{self, Write};

use indexmap::IndexMap;
use serde::Serialize;

use super::{Region, Report};
use crate::model::{Field, Guess, Hint, Source, Span, Text, Tool, steers};
use crate::project::Project;

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Findings<'f> {
    version: u32,
    findings: Vec<Finding<'f>>,
    summary: Summary,
}

#[derive(Serialize)]
struct Finding<'f> {
    rule: &'static str,
    severity: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'f str>,
    /// Only when several tools share the finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<&'f [String]>,
    message: &'f str,
    help: &'f str,
    location: Location,
    related: Vec<Related<'f>>,
}

#[derive(Serialize)]
struct Related<'r> {
    message: &'r str,
    location: Location,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    path: String,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

#[derive(Serialize)]
struct Summary {
    files: usize,
    tools: usize,
    unresolved: usize,
    errors: usize,
    warnings: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    unmeasured: Option<usize>,
}

#[derive(Serialize)]
struct Tools<'t> {
    version: u32,
    tools: Vec<ListedTool<'t>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListedTool<'t> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'t str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'t str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'t str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_schema: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    annotations: IndexMap<&'static str, bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exposed_to: Option<Vec<&'t str>>,
    source: &'static str,
    refused: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    guessed: bool,
    unknown: Vec<&'static str>,
    location: Location,
}

pub fn write_findings(out: &mut dyn Write, Report { project, findings, summary }: &Report) -> io::Result<()> {
    let findings = findings.iter().map(|finding| Finding {
        rule: finding.rule,
        severity: finding.severity.name(),
        tool: finding.tools.first().map(String::as_str),
        tools: (finding.tools.len() > 1).then_some(&finding.tools),
        message: &finding.message,
        help: &finding.help,
        location: location(project, finding.span),
        related: finding
            .other_places()
            .map(|it| Related { message: &it.message, location: location(project, it.span) })
            .collect(),
    });
    let &&crate::lint::Summary { files, tools, unresolved, errors, warnings, unmeasured, .. } = summary;
    let summary = Summary { files, tools, unresolved, errors, warnings, unmeasured };
    write_document(out, &Findings { version: VERSION, findings: findings.collect(), summary })
}

pub fn write_tools<'t>(
    out: &mut dyn Write,
    project: &Project,
    tools: impl Iterator<Item = &'t Tool>,
) -> io::Result<()> {
    let exact = |field: &'t Field<Text>| field.known().and_then(Text::exact);
    let tools = tools.map(|tool| ListedTool {
        name: exact(&tool.name),
        title: exact(&tool.title),
        description: exact(&tool.description),
        input_schema: tool.input_schema.known().and_then(|schema| schema.known_parts()),
        annotations: Hint::ALL.into_iter().filter_map(|hint| Some((hint.key(), tool.hints.value(hint)?))).collect(),
        exposed_to: tool
            .exposed_to
            .known()
            .map(|entries| entries.iter().filter_map(|entry| entry.origin.exact()).collect()),
        source: match tool.source {
            Source::Script => "script",
            Source::Form => "form",
            Source::Manifest => "manifest",
            Source::Page => "page",
        },
        refused: tool.is_refused(),
        guessed: tool.guess == Some(Guess::Shape),
        unknown: tool.gaps().into_iter().map(|(field, _)| field).collect(),
        location: location(project, tool.anchor),
    });
    write_document(out, &Tools { version: VERSION, tools: tools.collect() })
}

fn location(project: &Project, span: Span) -> Location {
    let Region { path, start, end } = Region::of(project, span);
    Location { path, line: start.line, column: start.column, end_line: end.line, end_column: end.column }
}

pub(super) fn write_document(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(ControlsEscaped(out), document)?;
    writeln!(out)
}

/// JSON escapes only the controls below the space. The others can stand only in its strings, which come in whole
/// characters.
struct ControlsEscaped<'w>(&'w mut dyn Write);

impl Write for ControlsEscaped<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut written = 0;
        if bytes.iter().any(|&byte| byte > b'~') {
            for (at, control) in
                str::from_utf8(bytes).map_err(io::Error::other)?.match_indices(|c| c > '~' && steers(c))
            {
                self.0.write_all(&bytes[written..at])?;
                control.encode_utf16().try_for_each(|unit| write!(self.0, "\\u{unit:04x}"))?;
                written = at + control.len();
            }
        }
        self.0.write_all(&bytes[written..]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
