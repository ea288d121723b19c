//! Paths, spans and findings in the protocol's terms.

use std::ops::Range;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use url::Url;

use crate::error::Error;
use crate::model::{Finding, Label, Severity, escape_controls};
use crate::project::{Project, Source};

/// A client knows a file only by its own spelling of the address, which may lead through a symbolic link.
#[derive(Default)]
pub struct Uris(FxHashMap<PathBuf, String>);

impl Uris {
    pub fn learn(&mut self, uri: &str) -> Option<PathBuf> {
        let path = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()?;
        let unsaved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        let real = path.canonicalize().ok().or_else(unsaved).unwrap_or(path);
        self.0.insert(real.clone(), uri.to_owned());
        Some(real)
    }

    pub fn of(&self, path: &Path) -> String {
        self.0.get(path).cloned().or_else(|| Url::from_file_path(path).ok().map(String::from)).unwrap_or_default()
    }
}

pub fn range(source: &Source, bytes: Range<usize>) -> Value {
    let position = |offset: usize| {
        let line = source.line_at(offset);
        let character = source.slice(source.line_range(line).start..offset).encode_utf16().count();
        json!({ "line": line - 1, "character": character })
    };
    json!({ "start": position(bytes.start), "end": position(bytes.end) })
}

pub fn offset(source: &Source, position: &Value) -> usize {
    let [line, character] = ["line", "character"].map(|key| position[key].as_u64().unwrap_or_default() as usize);
    source.offset_of_utf16(line, character)
}

pub fn diagnostic(project: &Project, uris: &Uris, finding: &Finding) -> Value {
    let related = |label: &Label| {
        let file = project.file(label.span.file);
        let location = json!({ "uri": uris.of(&file.path), "range": range(&file.source, label.span.range()) });
        json!({ "location": location, "message": escape_controls(&label.message) })
    };
    json!({
        "range": range(&project.file(finding.span.file).source, finding.span.range()),
        "severity": if finding.severity == Severity::Error { 1 } else { 2 },
        "code": finding.rule,
        "source": "webmcp-lint",
        "message": format!("{}\nhelp: {}", escape_controls(&finding.message), escape_controls(&finding.help)),
        "relatedInformation": finding.other_places().map(related).collect::<Vec<_>>(),
    })
}

pub fn configuration_fault(error: &Error) -> Option<(&Path, Value)> {
    let place = error.place.as_ref()?;
    let message = error.help.iter().fold(error.message.clone(), |message, help| format!("{message}\nhelp: {help}"));
    let range = range(&Source::new(place.text.clone()), place.range.clone());
    Some((&place.path, json!({ "range": range, "severity": 1, "source": "webmcp-lint", "message": message })))
}
