//! One run, from the named paths to sorted findings.

use std::sync::Arc;

use crate::config::Config;
use crate::error::Error;
use crate::model::{FileId, Finding, Inventory, Severity, Span, Tool};
use crate::project::{Project, Request};
use crate::rules::{self, Level, Policy, Selector};
use crate::syntax::Language;

/// A project with its tools found.
pub struct Analysis {
    pub project: Project,
    inventory: Inventory,
    /// For each opened file, the configuration that governs it and whether it was named.
    files: Vec<(Arc<Config>, bool)>,
    flags: Vec<(Selector, Level)>,
}

pub struct Summary {
    pub files: usize,
    pub tools: usize,
    pub unresolved: usize,
    pub errors: usize,
    pub warnings: usize,
}

impl Analysis {
    pub fn new(request: &Request, flags: Vec<(Selector, Level)>) -> Result<Self, Error> {
        let mut project = Project::list(request)?;
        let inventory = crate::extract::extract(&mut project);
        let opened = (0..project.opened_count()).map(|id| project.file(FileId(id as u32)));
        // A broken configuration under the named paths is among the project's errors already.
        let files = opened
            .map(|file| (request.configs.for_folder(file.folder()).unwrap_or_default(), file.is_target))
            .collect();
        Ok(Self { project, inventory, files, flags })
    }

    fn is_named(&self, span: Span) -> bool {
        self.files[span.file.0 as usize].1
    }

    fn has_named_part(&self, tool: &Tool) -> bool {
        tool.spans().into_iter().any(|span| self.is_named(span))
    }

    /// The tools with a span under the named paths.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.inventory.tools.iter().filter(|tool| !tool.is_unresolved() && self.has_named_part(tool))
    }

    /// The findings with a span under the named paths, in source order.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = rules::check(&self.inventory, self);
        findings.retain(|it| self.is_named(it.span) || it.other_places().any(|label| self.is_named(label.span)));
        findings.sort_by_cached_key(|it| (self.project.order(it.span), it.rule, it.message.clone()));
        findings
    }

    pub fn summary(&self, findings: &[Finding]) -> Summary {
        let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
        let listed = self
            .project
            .listed
            .iter()
            .filter(|file| file.language != Language::Json && self.project.is_target(&file.path));
        let opened = (0..self.files.len()).map(|id| self.project.file(FileId(id as u32)));
        Summary {
            files: listed.count() + opened.filter(|file| file.language == Language::Json && file.is_target).count(),
            tools: self.tools().count(),
            unresolved: self
                .inventory
                .tools
                .iter()
                .filter(|tool| tool.is_unresolved() && self.has_named_part(tool))
                .count(),
            errors: count(Severity::Error),
            warnings: count(Severity::Warning),
        }
    }
}

impl Policy for Analysis {
    fn config(&self, span: Span) -> &Config {
        &self.files[span.file.0 as usize].0
    }

    fn flags(&self) -> &[(Selector, Level)] {
        &self.flags
    }
}
