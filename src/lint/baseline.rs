//! Findings that a project has accepted for now. They are keyed by rule, tool and file, so moving lines changes nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::error::Error;
use crate::model::Finding;
use crate::project::{Project, read_text, relative_path};

const VERSION: u32 = 1;

#[derive(Clone)]
pub struct Baseline {
    /// The folder that its paths are relative to.
    folder: PathBuf,
    /// For each path, rule and tool: one length for each finding, or 0 for one that is not about a budget.
    entries: BTreeMap<(String, String, String), Vec<usize>>,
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
struct Entry {
    path: String,
    rule: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    tool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    length: Option<usize>,
}

impl Baseline {
    pub fn empty(path: &Path) -> Result<Self, Error> {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let folder = folder.canonicalize().map_err(|cause| Error::unreadable(folder, cause))?;
        Ok(Self { folder, entries: BTreeMap::new() })
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = read_text(path).map_err(|cause| Error::unreadable(path, cause))?;
        let invalid = |cause| Error::new(format!("{} is not a baseline: {cause}", path.display()));
        let Versioned { version } = serde_json::from_str(&text).map_err(invalid)?;
        if version != VERSION {
            let message = format!("{} has format version {version}, and this release reads {VERSION}", path.display());
            return Err(Error::new(message).with_help(Some("upgrade webmcp-lint".to_owned())));
        }
        let mut baseline = Self::empty(path)?;
        for Entry { path, rule, tool, length } in serde_json::from_str::<Stored>(&text).map_err(invalid)?.findings {
            baseline.entries.entry((path, rule, tool)).or_default().push(length.unwrap_or(0));
        }
        Ok(baseline)
    }

    fn keys(&self, project: &Project, finding: &Finding) -> Vec<(String, String, String)> {
        let path = relative_path(&self.folder, &project.file(finding.span.file).path);
        let tools = if finding.tools.is_empty() { &[String::new()][..] } else { &finding.tools };
        tools.iter().map(|tool| (path.clone(), finding.rule.to_owned(), tool.clone())).collect()
    }

    /// Removes the findings that it holds. A budget breach that has grown stays.
    pub fn apply(mut self, project: &Project, Outcome { findings, hidden }: &mut Outcome) {
        findings.retain(|finding| {
            let mut is_new = false;
            for key in self.keys(project, finding) {
                let lengths = self.entries.entry(key).or_default();
                let fitting = (0..lengths.len()).filter(|&at| lengths[at] >= finding.length.unwrap_or(0));
                match fitting.min_by_key(|&at| lengths[at]) {
                    Some(at) => _ = lengths.swap_remove(at),
                    None => is_new = true,
                }
            }
            *hidden += usize::from(!is_new);
            is_new
        });
    }

    /// Replaces what it holds about the named paths, and keeps the rest.
    pub fn record(&mut self, project: &Project, findings: &[Finding]) {
        let mut fresh: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for finding in findings {
            self.keys(project, finding)
                .into_iter()
                .for_each(|key| fresh.entry(key).or_default().push(finding.length.unwrap_or(0)));
        }
        self.entries
            .retain(|(path, ..), _| self.folder.join(path).canonicalize().is_ok_and(|path| !project.is_target(&path)));
        self.entries.extend(fresh);
    }

    /// One finding on each line, so that a change to it reads well in a diff.
    pub fn to_text(&self) -> String {
        let mut lines = Vec::new();
        for ((path, rule, tool), lengths) in &self.entries {
            let mut lengths = lengths.clone();
            lengths.sort_unstable();
            lines.extend(lengths.into_iter().map(|length| {
                let entry = Entry {
                    path: path.clone(),
                    rule: rule.clone(),
                    tool: tool.clone(),
                    length: (length > 0).then_some(length),
                };
                format!("\n    {}", serde_json::json!(entry))
            }));
        }
        format!("{{\n  \"version\": {VERSION},\n  \"findings\": [{}\n  ]\n}}\n", lines.join(","))
    }
}
