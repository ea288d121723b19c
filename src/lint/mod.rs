//! One run, from the named paths to sorted findings.

mod baseline;
mod suppression;

use std::sync::Arc;

use crate::config::{Config, Settings};
use crate::error::Error;
use crate::model::{FileId, Finding, Inventory, Severity, Span, Tool};
use crate::project::{File, Project, Request};
use crate::rules::{self, Level, Policy, Rule, Selector};
use crate::syntax::Language;
pub use baseline::Baseline;
use suppression::Suppression;

/// A project with its tools found.
pub struct Analysis {
    pub project: Project,
    inventory: Inventory,
    /// By file id.
    files: Vec<Governed>,
    flags: Vec<(Selector, Level)>,
}

/// An opened file, with what the user has said about it.
struct Governed {
    file: Arc<File>,
    config: Arc<Config>,
    suppressions: Vec<Suppression>,
}

/// What a run has to report.
#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// Findings that comments or the baseline keep out of the report.
    pub hidden: usize,
}

pub struct Summary {
    pub files: usize,
    pub tools: usize,
    pub unresolved: usize,
    pub errors: usize,
    pub warnings: usize,
    pub hidden: usize,
}

impl Analysis {
    pub fn new(request: &Request, flags: Vec<(Selector, Level)>) -> Result<Self, Error> {
        let mut project = Project::list(request)?;
        let inventory = crate::extract::extract(&mut project, suppression::MARKER);
        let commented =
            project.listed.iter().filter(|it| it.mentions.has(crate::extract::EXTRA) && project.is_target(&it.path));
        commented.for_each(|file| _ = project.open(&file.path));
        let governed = |file: Arc<File>| {
            // A broken configuration under the named paths is among the project's errors already.
            let config = request.configs.for_folder(file.folder()).unwrap_or_default();
            Governed { config, suppressions: suppression::find(&file), file }
        };
        let files = (0..project.opened_count()).map(|id| governed(project.file(FileId(id as u32)))).collect();
        Ok(Self { project, inventory, files, flags })
    }

    fn governed(&self, span: Span) -> &Governed {
        &self.files[span.file.0 as usize]
    }

    fn is_named(&self, span: Span) -> bool {
        self.governed(span).file.is_target
    }

    fn has_named_part(&self, tool: &Tool) -> bool {
        tool.spans().into_iter().any(|span| self.is_named(span))
    }

    /// The tools with a span under the named paths.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.inventory.tools.iter().filter(|tool| !tool.is_unresolved() && self.has_named_part(tool))
    }

    /// The findings with a span under the named paths, in source order.
    pub fn check(&self) -> Outcome {
        let (mut findings, suppressed) = rules::check(&self.inventory, self);
        findings.retain(|it| self.is_named(it.span) || it.other_places().any(|label| self.is_named(label.span)));
        findings.sort_by_cached_key(|it| (self.project.order(it.span), it.rule, it.message.clone()));
        Outcome { findings, hidden: suppressed.into_iter().filter(|&span| self.is_named(span)).count() }
    }

    pub fn summary(&self, Outcome { findings, hidden }: &Outcome) -> Summary {
        let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
        let listed = self
            .project
            .listed
            .iter()
            .filter(|file| file.language != Language::Json && self.project.is_target(&file.path));
        let opened = self.files.iter().map(|governed| &governed.file);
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
            hidden: *hidden,
        }
    }
}

impl Policy for Analysis {
    fn settings(&self, span: Span, tool: Option<&str>) -> Settings<'_> {
        let Governed { file, config, .. } = self.governed(span);
        config.settings(&file.path, tool, &self.flags)
    }

    fn suppresses(&self, rule: Rule, spans: &[Span], tool: Option<&Tool>) -> bool {
        let own =
            tool.into_iter().flat_map(|tool| [&tool.anchor, &tool.definition].into_iter().chain(&tool.registrations));
        let mut files: Vec<&Governed> = spans.iter().chain(own).map(|&span| self.governed(span)).collect();
        files.dedup_by_key(|governed| governed.file.id);
        let covering = files
            .iter()
            .flat_map(|it| it.suppressions.iter().filter(|comment| comment.covers(&it.file, rule, spans, tool)));
        // Counted, so that each of them is marked as used.
        covering.count() > 0
    }

    fn unused_suppressions(&self) -> Vec<(Span, Result<Selector, String>)> {
        let all = self.files.iter().flat_map(|governed| &governed.suppressions);
        all.filter(|comment| !comment.is_used()).map(|comment| (comment.span, comment.selector.clone())).collect()
    }
}
