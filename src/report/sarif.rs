//! SARIF 2.1.0, for code scanning.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Region, Report, fingerprints, json::write_document};
use crate::config::{Level, Rule};
use crate::fix;
use crate::model::{Finding, Span};
use crate::project::Project;

const OUTSIDE_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let results = report
        .findings
        .iter()
        .zip(fingerprints(report))
        .map(|(finding, (hash, count))| result(report.project, finding, &format!("{hash}:{count}")));
    let driver = json!({ "name": "webmcp-lint", "version": env!("CARGO_PKG_VERSION"), "rules": Rule::all().map(rule).collect::<Vec<_>>() });
    let mut run = json!({
        "tool": { "driver": driver },
        "columnKind": "unicodeCodePoints",
        "invocations": [{ "executionSuccessful": report.project.errors().is_empty() }],
    });
    run["results"] = results.collect();
    let mut log = json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0" });
    log["runs"] = Value::Array(vec![run]);
    write_document(out, &log)
}

fn rule(rule: Rule) -> Value {
    let level = rule.default_level();
    json!({
        "id": rule.name(),
        "shortDescription": { "text": rule.summary() },
        "fullDescription": { "text": format!("{} {}", rule.summary(), rule.rationale()) },
        "help": { "text": rule.page(), "markdown": rule.page() },
        "defaultConfiguration": { "enabled": level != Level::Off, "level": if level == Level::Error { "error" } else { "warning" } },
        "properties": { "tags": [rule.group()] },
    })
}

fn result(project: &Project, finding: &Finding, fingerprint: &str) -> Value {
    let related = finding.other_places().enumerate().map(|(id, label)| {
        json!({ "id": id, "message": message(&label.message), "physicalLocation": location(project, label.span) })
    });
    let fixes = finding.remedy.iter().filter_map(|remedy| fix::spell(project, remedy)).map(|fix| {
        let place = |range| location(project, Span::new(fix.file, range));
        let replacements = fix.edits.iter().map(|edit| json!({ "deletedRegion": place(edit.range.clone())["region"], "insertedContent": { "text": edit.text } }));
        let change = json!({ "artifactLocation": place(0..0)["artifactLocation"], "replacements": replacements.collect::<Vec<_>>() });
        json!({ "description": message(&fix.title), "artifactChanges": [change] })
    });
    json!({
        "ruleId": finding.rule,
        "ruleIndex": Rule::all().position(|rule| rule.name() == finding.rule),
        "level": finding.severity.name(),
        "message": message(&format!("{}; {}", finding.message, finding.help)),
        "locations": [{ "physicalLocation": location(project, finding.span) }],
        "relatedLocations": related.collect::<Vec<_>>(),
        // GitHub reads no other key.
        "partialFingerprints": { "primaryLocationLineHash": fingerprint },
        "fixes": fixes.collect::<Vec<_>>(),
    })
}

/// In SARIF's plain text, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}") })
}

fn location(project: &Project, span: Span) -> Value {
    let Region { path, start, end } = Region::in_repository(project, span);
    json!({
        "artifactLocation": { "uri": uri(path) },
        "region": { "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column },
    })
}

/// A live page's source has an address already.
fn uri(path: String) -> String {
    if path.contains("://") { path } else { utf8_percent_encode(&path, OUTSIDE_PATHS).to_string() }
}
