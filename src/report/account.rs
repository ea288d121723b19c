//! What `--verbose` says became of each mention of WebMCP.

use std::collections::{BTreeMap, BTreeSet};

use crate::lint::Analysis;
use crate::model::Accounted;

/// For each file, one line for each outcome.
pub fn lines(analysis: &Analysis) -> Vec<String> {
    let (project, mut lines) = (&analysis.project, Vec::new());
    for in_file in analysis.account().chunk_by(|a, b| a.0.file == b.0.file) {
        let file = project.file(in_file[0].0.file);
        let mut by_outcome: BTreeMap<Accounted, BTreeSet<usize>> = BTreeMap::new();
        for (span, outcome) in in_file {
            by_outcome.entry(*outcome).or_default().insert(file.source.line_at(span.start as usize));
        }
        for (outcome, numbers) in by_outcome {
            let numbers: Vec<String> = numbers.iter().map(usize::to_string).collect();
            let outcome = match outcome {
                Accounted::Tool => "part of a tool".to_owned(),
                Accounted::Finding => "has a finding".to_owned(),
                Accounted::Dismissed(reason) => format!("dismissed as {reason}"),
            };
            lines.push(format!("mention {}:{}: {outcome}", project.display(&file.path), numbers.join(",")));
        }
    }
    lines
}
