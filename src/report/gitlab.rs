//! GitLab's Code Quality report.

use std::io::{self, Write};

use serde_json::json;

use super::{Region, Report, fingerprints, json::write_document};
use crate::model::Severity;

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let issues = report.findings.iter().zip(fingerprints(report)).map(|(finding, (hash, count))| {
        let Region { path, start, end } = Region::in_repository(report.project, finding.span);
        json!({
            "description": finding.message,
            "check_name": finding.rule,
            "fingerprint": format!("{hash}-{count}"),
            "severity": if finding.severity == Severity::Error { "major" } else { "minor" },
            "location": { "path": path, "lines": { "begin": start.line, "end": end.line } },
        })
    });
    write_document(out, &issues.collect::<Vec<_>>())
}
