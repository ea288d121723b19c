//! One run, from the named paths to sorted findings.

mod baseline;
mod live;
mod places;
mod suppression;

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::config::{Config, Configs, Settings};
use crate::error::Error;
use crate::extract::{self, Memory};
use crate::model::{FileId, Finding, Inventory, Severity, Span, Tool};
use crate::project::{File, Project, Request};
use crate::rules::{self, Level, Policy, Rule, Selector};
use crate::syntax::Language;
pub use baseline::Baseline;
pub use suppression::MARKER;
use suppression::Suppression;

/// A project with its tools found.
pub struct Analysis {
    pub project: Project,
    configs: Arc<Configs>,
    memory: Memory,
    inventory: Inventory,
    /// By file id.
    files: Vec<Governed>,
    flags: Vec<(Selector, Level)>,
    /// Set when the tools are those of running pages.
    live: Option<live::Live>,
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
    /// With `page --run`: the tools whose output is not known.
    pub unmeasured: Option<usize>,
}

impl Analysis {
    pub fn new(request: &Request, flags: Vec<(Selector, Level)>) -> Result<Self, Error> {
        Ok(Self::of(Project::list(request)?, request.configs.clone(), flags))
    }

    fn of(mut project: Project, configs: Arc<Configs>, flags: Vec<(Selector, Level)>) -> Self {
        if extract::scan(&mut project, MARKER) {
            rules::prepare();
        }
        let (memory, inventory, files) = Default::default();
        let mut analysis = Self { project, configs, memory, inventory, files, flags, live: None };
        analysis.update();
        analysis
    }

    /// Takes in new texts for some of the overlays, and repeats only the work that depends on them.
    pub fn edit<'e>(&mut self, texts: impl Iterator<Item = (&'e Path, &'e str)>) {
        for edited in texts.filter_map(|(path, text)| self.project.edit(path, text)) {
            self.memory.forget(edited);
        }
        self.update();
    }

    fn update(&mut self) {
        self.inventory = extract::extract(&self.project, &self.memory);
        let project = &self.project;
        let commented =
            project.listed.iter().filter(|it| it.mentions.has(extract::EXTRA) && project.is_target(&it.path));
        commented.for_each(|file| _ = project.open(&file.path));
        let governed = |file: Arc<File>| {
            // A broken configuration under the named paths is among the project's errors already.
            let config = self.configs.for_folder(file.folder()).unwrap_or_default();
            Governed { config, suppressions: suppression::find(&file), file }
        };
        let ids = (0..project.opened_count() as u32).into_par_iter();
        self.files = ids.map(|id| governed(project.file(FileId(id)))).collect();
    }

    /// Where the user is shown a span.
    fn shown(&self, span: Span) -> Span {
        self.live.as_ref().map_or(span, |live| live.places.of(span))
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
        let tools = self.live.as_ref().map_or(&self.inventory.tools, |live| &live.tools);
        tools.iter().filter(|tool| !tool.is_unresolved() && self.has_named_part(tool))
    }

    /// The findings with a span under the named paths, in source order.
    pub fn check(&self) -> Outcome {
        let (mut findings, suppressed) = rules::check(&self.inventory, self);
        if let Some(live) = &self.live {
            findings.iter_mut().for_each(|finding| live.places.move_finding(finding));
        }
        // A long span is cut short by bytes, where its text is not at hand.
        for span in findings.iter_mut().flat_map(Finding::spans_mut) {
            span.end = self.governed(*span).file.source.text.ceil_char_boundary(span.end as usize) as u32;
        }
        findings.retain(|it| self.is_named(it.span) || it.other_places().any(|label| self.is_named(label.span)));
        findings.sort_by_cached_key(|it| (self.project.order(it.span), it.rule, it.message.clone()));
        // Several pages may load one script.
        findings.dedup_by(|a, b| self.live.is_some() && (a.span, a.rule, &a.message) == (b.span, b.rule, &b.message));
        Outcome { findings, hidden: suppressed.into_iter().filter(|&span| self.is_named(span)).count() }
    }

    /// The same, without the findings that a baseline holds.
    pub fn check_against(&self, baseline: Option<&Baseline>) -> Outcome {
        let mut outcome = self.check();
        baseline.into_iter().for_each(|baseline| baseline.clone().apply(&self.project, &mut outcome));
        outcome
    }

    pub fn summary(&self, Outcome { findings, hidden }: &Outcome) -> Summary {
        let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
        let listed = self
            .project
            .listed
            .iter()
            .filter(|file| file.language != Language::Json && self.project.is_target(&file.path));
        let opened = self.files.iter().map(|governed| &governed.file);
        let on_disk = listed.count() + opened.filter(|file| file.language == Language::Json && file.is_target).count();
        Summary {
            files: self.live.as_ref().map_or(on_disk, |live| live.files),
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
            unmeasured: self.live.as_ref().and_then(|live| live.unmeasured),
        }
    }
}

impl Policy for Analysis {
    fn settings(&self, span: Span, tool: Option<&str>) -> Settings<'_> {
        let Governed { file, config, .. } = self.governed(self.shown(span));
        config.settings(&file.path, tool, &self.flags)
    }

    fn suppresses(&self, rule: Rule, spans: &[Span], tool: Option<&Tool>) -> bool {
        let moved = self.live.as_ref().zip(tool).map(|(live, tool)| live.places.of_tool(tool));
        let (tool, spans) = (moved.as_ref().or(tool), &spans.iter().map(|&span| self.shown(span)).collect::<Vec<_>>());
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
        // A running page shows only some of what its comments may be about.
        let all = self.files.iter().filter(|_| self.live.is_none()).flat_map(|governed| &governed.suppressions);
        all.filter(|comment| !comment.is_used()).map(|comment| (comment.span, comment.selector.clone())).collect()
    }
}
