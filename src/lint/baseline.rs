//! Findings that a project has accepted for now. Each is keyed by its [`Identity`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Identity, Outcome};
use crate::cache::Cache;
use crate::config::Rule;
use crate::error::Error;
use crate::files::read_text;
use crate::model::{Finding, quote};
use crate::paths;
use crate::project::Project;

const VERSION: u32 = 2;

/// For each identity, the length of each finding that it accepts, if the finding has one.
type Entries = BTreeMap<Identity, Vec<Option<usize>>>;

#[derive(Clone)]
pub struct Baseline {
    /// The folder that its stored paths are relative to.
    folder: PathBuf,
    exact: Entries,
    /// The entries of version 1, which did not store a subject and so accept any.
    loose: Entries,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Deserialize)]
struct Stored {
    findings: Vec<Entry>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    path: String,
    rule: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    tool: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    subject: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    any_subject: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    length: Option<usize>,
}

impl Baseline {
    pub fn empty(path: &Path) -> Result<Self, Error> {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let folder = paths::real(folder).map_err(|cause| Error::unreadable(folder, cause))?;
        Ok(Self { folder, exact: Entries::new(), loose: Entries::new() })
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = read_text(path).map_err(|cause| Error::unreadable(path, cause))?;
        let invalid = |cause| {
            let help = "if it is a damaged one, restore it, or delete it and run `--write-baseline`";
            Error::new(format!("{} is not a baseline: {cause}", path.display())).with_help(Some(help.to_owned()))
        };
        let Versioned { version } = serde_json::from_str(&text).map_err(invalid)?;
        if !(1..=VERSION).contains(&version) {
            let message =
                format!("{} has format version {version}, and this release reads up to {VERSION}", path.display());
            return Err(Error::new(message).with_help(Some("upgrade webmcp-lint".to_owned())));
        }
        let (mut baseline, located) = (Self::empty(path)?, Cache::default());
        for entry in serde_json::from_str::<Stored>(&text).map_err(invalid)?.findings {
            let Entry { path, rule, tool, subject, any_subject, length } = entry;
            let path = located.get(path.clone(), || paths::intended(&baseline.folder.join(path)));
            let entries = if any_subject || version == 1 { &mut baseline.loose } else { &mut baseline.exact };
            entries.entry(Identity { path, rule, tool, subject }).or_default().push(length);
        }
        Ok(baseline)
    }

    pub fn is_loose(&self) -> bool {
        !self.loose.is_empty()
    }

    /// Removes the findings that it holds, and notes its entries that hold none. A budget breach that has grown stays.
    pub fn apply(mut self, project: &Project, outcome: &mut Outcome) {
        let is_checked = checked_paths(project, &outcome.findings);
        let mut grown = FxHashSet::default();
        outcome.findings.retain(|finding| {
            let mut is_new = !is_acceptable(finding);
            let identities = if is_new { Vec::new() } else { Identity::all_of(project, finding) };
            for of_tool in identities.chunk_by(|a, b| a.tool == b.tool) {
                let any_subject = Identity { subject: String::new(), ..of_tool[0].clone() };
                let missing = of_tool.iter().filter(|it| !take(&mut self.exact, it, finding.length)).count();
                if missing > 0 && !take(&mut self.loose, &any_subject, finding.length) {
                    is_new = true;
                    grown.extend(of_tool.iter().cloned().chain([any_subject]));
                }
            }
            outcome.hidden += usize::from(!is_new);
            is_new
        });
        for (identity, unused) in self.exact.iter().chain(&self.loose) {
            let Identity { path, rule, tool, subject } = identity;
            if is_checked(path) && !grown.contains(identity) {
                let details: String =
                    [tool, subject].iter().filter(|it| !it.is_empty()).map(|it| format!(" {}", quote(it))).collect();
                outcome.stale.extend(unused.iter().map(|_| format!("{}: {rule}{details}", project.display(path))));
            }
        }
    }

    /// Replaces what it holds about the paths that were checked, and keeps the rest. Gives the findings that it refuses.
    pub fn record<'f>(&mut self, project: &Project, findings: &'f [Finding]) -> Vec<&'f Finding> {
        let is_checked = checked_paths(project, findings);
        let (accepted, refused): (Vec<&Finding>, _) = findings.iter().partition(|it| is_acceptable(it));
        let mut fresh = Entries::new();
        for finding in accepted {
            Identity::all_of(project, finding)
                .into_iter()
                .for_each(|it| fresh.entry(it).or_default().push(finding.length));
        }
        let is_kept = |it: &Identity| !is_checked(&it.path) && it.rule != Rule::SyntaxError.name();
        let rewritten: FxHashSet<_> = fresh.keys().map(|it| (&it.path, &it.rule, &it.tool)).collect();
        self.loose.retain(|it, _| is_kept(it) && !rewritten.contains(&(&it.path, &it.rule, &it.tool)));
        self.exact.retain(|it, _| is_kept(it));
        self.exact.extend(fresh);
        refused
    }

    /// One finding on each line, so that a change to it reads well in a diff.
    pub fn to_text(&self) -> String {
        let all = self.exact.iter().map(|it| (it, false)).chain(self.loose.iter().map(|it| (it, true)));
        let all =
            all.flat_map(|((identity, lengths), is_loose)| lengths.iter().map(move |it| (identity, is_loose, *it)));
        let mut all: Vec<_> = all.collect();
        all.sort();
        let lines = all.into_iter().map(|(identity, any_subject, length)| {
            let Identity { path, rule, tool, subject } = identity.clone();
            let path = paths::relative_path(&self.folder, &path);
            format!("\n    {}", serde_json::json!(Entry { path, rule, tool, subject, any_subject, length }))
        });
        format!("{{\n  \"version\": {VERSION},\n  \"findings\": [{}\n  ]\n}}\n", lines.collect::<Vec<_>>().join(","))
    }
}

/// A syntax error stands for every finding in its file, also for those still to come.
fn is_acceptable(finding: &Finding) -> bool {
    finding.rule != Rule::SyntaxError.name()
}

/// Whether this run saw all the findings of a path.
fn checked_paths<'p>(project: &'p Project, findings: &[Finding]) -> impl Fn(&Path) -> bool + use<'p> {
    let mut unchecked = project.failed_paths();
    unchecked.extend(findings.iter().filter(|it| !is_acceptable(it)).map(|it| project.file(it.span.file).path.clone()));
    move |path| project.is_target(path) && !unchecked.iter().any(|it| paths::is_under(path, it))
}

/// Uses up the entry that fits a finding most closely.
fn take(entries: &mut Entries, identity: &Identity, length: Option<usize>) -> bool {
    let Some(lengths) = entries.get_mut(identity) else { return false };
    let limit = |at: &usize| lengths[*at].unwrap_or(usize::MAX);
    let closest = (0..lengths.len()).filter(|at| limit(at) >= length.unwrap_or(0)).min_by_key(limit);
    closest.map(|at| lengths.swap_remove(at)).is_some()
}
