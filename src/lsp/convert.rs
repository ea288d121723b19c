//! Paths, spans and findings in the protocol's terms.

use std::path::{Path, PathBuf};

use gen_lsp_types::{
    Code, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, Message, Position, Range, Uri,
};
use rustc_hash::FxHashMap;
use url::Url;

use crate::error::Error;
use crate::model::{Finding, Label, Severity, escape_controls};
use crate::paths;
use crate::project::{Project, Source};

/// A client knows a file only by its own spelling of the address, which may lead through a symbolic link.
#[derive(Default)]
pub struct Uris(FxHashMap<PathBuf, Uri>);

impl Uris {
    pub fn learn(&mut self, uri: &Uri) -> Option<PathBuf> {
        let path = paths::intended(&Url::parse(&uri.0).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()?);
        self.0.insert(path.clone(), uri.clone());
        Some(path)
    }

    pub fn of(&self, path: &Path) -> Uri {
        self.0
            .get(path)
            .cloned()
            .unwrap_or_else(|| Uri(Url::from_file_path(path).map(String::from).unwrap_or_default()))
    }
}

pub fn range(source: &Source, bytes: std::ops::Range<usize>) -> Range {
    let position = |offset: usize| {
        let line = source.line_at(offset);
        let character = source.slice(source.line_range(line).start..offset).encode_utf16().count();
        Position { line: line as u32 - 1, character: character as u32 }
    };
    Range { start: position(bytes.start), end: position(bytes.end) }
}

pub fn offset(source: &Source, position: Position) -> usize {
    source.offset_of_utf16(position.line as usize, position.character as usize)
}

fn plain_diagnostic(range: Range, severity: Severity, message: &str, help: Option<&str>) -> Diagnostic {
    let help = help.map(|help| format!("\nhelp: {}", escape_controls(help))).unwrap_or_default();
    Diagnostic {
        range,
        severity: Some(if severity == Severity::Error {
            DiagnosticSeverity::Error
        } else {
            DiagnosticSeverity::Warning
        }),
        source: Some("webmcp-lint".to_owned()),
        message: Message::String(format!("{}{help}", escape_controls(message))),
        ..Diagnostic::default()
    }
}

pub fn diagnostic(project: &Project, uris: &Uris, finding: &Finding) -> Diagnostic {
    let related = |label: &Label| {
        let file = project.file(label.span.file);
        let location = Location { uri: uris.of(&file.path), range: range(&file.source, label.span.range()) };
        DiagnosticRelatedInformation { location, message: escape_controls(&label.message).into_owned() }
    };
    let range = range(&project.file(finding.span.file).source, finding.span.range());
    Diagnostic {
        code: Some(Code::String(finding.rule.to_owned())),
        related_information: Some(finding.other_places().map(related).collect()),
        ..plain_diagnostic(range, finding.severity, &finding.message, Some(&finding.help))
    }
}

pub fn configuration_fault(error: &Error) -> Option<(&Path, Diagnostic)> {
    let place = error.place.as_ref()?;
    let range = range(&Source::new(place.text.clone()), place.range.clone());
    Some((&place.path, plain_diagnostic(range, Severity::Error, &error.message, error.help.as_deref())))
}
