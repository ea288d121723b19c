//! One run, from the named paths to sorted findings.

mod baseline;
mod identity;
mod live;
mod places;
mod suppression;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::config::{Config, Configs, Level, Rule, Selector, Settings};
use crate::discover::{self, RunCache};
use crate::error::Error;
use crate::model::{Accounted, FileId, Finding, Inventory, Severity, Span, Tool};
use crate::project::{Exclusion, File, Project, Request};
use crate::rules::{self, Policy};
use crate::syntax::Language;
pub use baseline::Baseline;
pub use identity::{Identity, digest};
pub use suppression::MARKER;
use suppression::{Reach, Suppression};

/// A project with its tools found.
pub struct Analysis {
    pub project: Project,
    configs: Arc<Configs>,
    cache: RunCache,
    inventory: Inventory,
    /// For each registering call, where its tool is named. Nothing if it registers several.
    sole_tools: FxHashMap<Span, Option<Span>>,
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
    /// The baseline's entries that no finding matched, in words.
    pub stale: Vec<String>,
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
        if discover::scan(&mut project, MARKER) {
            rules::prepare();
        }
        let (cache, inventory, sole_tools, files) = Default::default();
        let mut analysis = Self { project, configs, cache, inventory, sole_tools, files, flags, live: None };
        analysis.update();
        analysis
    }

    /// Takes in new texts for some of the overlays, and repeats only the work that depends on them.
    pub fn edit<'e>(&mut self, texts: impl Iterator<Item = (&'e Path, &'e str)>) {
        for edited in texts.filter_map(|(path, text)| self.project.edit(path, text)) {
            self.cache.forget(edited);
        }
        self.update();
    }

    fn update(&mut self) {
        self.inventory = discover::find_tools(&self.project, &self.cache);
        self.sole_tools.clear();
        for (call, anchor) in
            self.inventory.tools.iter().flat_map(|it| it.registrations.iter().map(|call| (*call, it.anchor)))
        {
            self.sole_tools.entry(call).or_insert(Some(anchor)).take_if(|first| *first != anchor);
        }
        let project = &self.project;
        let commented = project.listed.iter().filter(|it| {
            it.mentions.has(discover::EXTRA)
                && it.language.is_parsed_code()
                && !it.is_excluded
                && project.is_target(&it.path)
        });
        commented.for_each(|file| _ = project.open(&file.path));
        let governed = |file: Arc<File>| {
            // A broken configuration under the named paths is among the project's errors already.
            let config = self.configs.for_folder(file.folder()).unwrap_or_default();
            Governed { config, suppressions: suppression::find(&file, &self.inventory.comments), file }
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
        tools.iter().filter(|tool| !tool.is_unresolved() && !tool.is_repeat && self.has_named_part(tool))
    }

    /// What was left out, and why.
    pub fn left_out(&self) -> Vec<(PathBuf, Exclusion)> {
        let bundles = self.inventory.bundles.iter().map(|&id| (self.project.file(id).path.clone(), Exclusion::Bundle));
        let mut all: Vec<_> = self.project.left_out.iter().cloned().chain(bundles).collect();
        all.sort();
        all
    }

    /// What became of each mention of WebMCP under the named paths, in source order.
    pub fn account(&self) -> Vec<(Span, Accounted)> {
        let mut account: Vec<_> =
            self.inventory.account.iter().copied().filter(|it| self.live.is_none() && self.is_named(it.0)).collect();
        account.sort_by_cached_key(|it| self.project.order(it.0));
        account
    }

    /// A few of the files that were left out and mention WebMCP. Tests are the least likely to be the site.
    pub fn left_out_mentions(&self) -> Vec<(PathBuf, Exclusion)> {
        const MOST: usize = 3;
        let mut files = self.project.left_out_mentions(discover::WEBMCP);
        files.sort_by_key(|(_, reason)| *reason == Exclusion::Test);
        files.truncate(MOST);
        files
    }

    /// Whether a place is in a function or a loop that is given this tool from outside, and may be given others.
    fn is_in_wrapper(&self, place: Span, tool: &Tool) -> bool {
        let reused = || self.governed(place).file.module().outline.reused_code.iter();
        !place.contains(tool.anchor) && reused().any(|code| code.contains(place) && !code.contains(tool.anchor))
    }

    /// Whether a comment at a finding's own place may cover it. A wrapper only adds to the texts of its callers.
    pub fn is_suppressible_at(&self, place: Span, rule: Rule, tool: &Tool) -> bool {
        !matches!(rule, Rule::LongName | Rule::LongDescription) || !self.is_in_wrapper(place, tool)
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
        Outcome {
            findings,
            hidden: suppressed.into_iter().filter(|&span| self.is_named(span)).count(),
            stale: Vec::new(),
        }
    }

    /// The same, without the findings that a baseline holds.
    pub fn check_against(&self, baseline: Option<&Baseline>) -> Outcome {
        let mut outcome = self.check();
        baseline.into_iter().for_each(|baseline| baseline.clone().apply(&self.project, &mut outcome));
        outcome
    }

    pub fn summary(&self, Outcome { findings, hidden, .. }: &Outcome) -> Summary {
        let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
        let listed =
            self.project.listed.iter().filter(|file| {
                file.language.is_parsed_code() && !file.is_excluded && self.project.is_target(&file.path)
            });
        let opened = self.files.iter().map(|governed| &governed.file);
        let on_disk = listed.count()
            + opened
                .filter(|file| {
                    file.language == Language::Json && file.is_target && !file.path.ends_with("package.json")
                })
                .count();
        Summary {
            files: self.live.as_ref().map_or(on_disk, |live| live.files),
            tools: self.tools().count(),
            unresolved: findings.iter().filter(|it| it.rule == Rule::UnresolvedTool.name()).count(),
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
        let mut reach = Reach { finding: spans.iter().map(|&span| self.shown(span)).collect(), ..Reach::default() };
        if let Some(tool) = moved.as_ref().or(tool) {
            let is_commented = |place: &Span| !self.governed(*place).suppressions.is_empty();
            // A tool whose name is not known has no other place than its registration.
            let is_own =
                |place: &Span| is_commented(place) && (tool.is_unresolved() || !self.is_in_wrapper(*place, tool));
            reach.finding.retain(|place| is_commented(place) && self.is_suppressible_at(*place, rule, tool));
            reach.tool = [tool.anchor, tool.definition].into_iter().filter(is_own).collect();
            reach.calls = tool.registrations.iter().copied().filter(is_own).collect();
            reach.calls.retain(|call| call.contains(tool.anchor) || self.sole_tools.get(call) != Some(&None));
        }
        let places = [&reach.finding, &reach.tool, &reach.calls].into_iter().flatten();
        let mut files: Vec<&Governed> = places.map(|&span| self.governed(span)).collect();
        files.dedup_by_key(|governed| governed.file.id);
        let covering =
            files.iter().flat_map(|it| it.suppressions.iter().filter(|comment| comment.covers(&it.file, rule, &reach)));
        // Counted, so that each of them is marked as used.
        covering.count() > 0
    }

    fn unused_suppressions(&self) -> Vec<(Span, Result<Selector, String>)> {
        // A running page shows only some of what its comments may be about.
        let all = self.files.iter().filter(|_| self.live.is_none()).flat_map(|governed| &governed.suppressions);
        all.filter(|comment| !comment.is_used()).map(|comment| (comment.span, comment.selector.clone())).collect()
    }
}
