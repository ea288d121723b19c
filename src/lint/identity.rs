//! What makes a finding the same one in another run, however its lines have moved.

use std::path::PathBuf;

use crate::model::{Finding, Subject};
use crate::project::Project;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    pub path: PathBuf,
    pub rule: String,
    /// Empty if the finding has no tool, or the tool no known name.
    pub tool: String,
    /// What is at fault, such as an origin or a parameter. Empty if the rule and the tool say it all.
    pub subject: String,
}

impl Identity {
    /// One for each of the finding's tools and subjects.
    pub fn all_of(project: &Project, finding: &Finding) -> Vec<Self> {
        let or_blank = |all: Vec<String>| if all.is_empty() { vec![String::new()] } else { all };
        let subjects = or_blank(finding.subjects.iter().map(|subject| spelt(project, subject)).collect());
        let (path, rule) = (&project.file(finding.span.file).path, finding.rule);
        let identity = |tool: &String, subject: &String| Self {
            path: path.clone(),
            rule: rule.to_owned(),
            tool: tool.clone(),
            subject: subject.clone(),
        };
        or_blank(finding.tools.clone())
            .iter()
            .flat_map(|tool| subjects.iter().map(move |it| identity(tool, it)))
            .collect()
    }
}

fn spelt(project: &Project, subject: &Subject) -> String {
    const LONGEST: usize = 120;
    let text = match subject {
        Subject::Named(name) => name.clone(),
        // Without what a formatter may change.
        Subject::Written(span) => project
            .file(span.file)
            .source
            .slice(span.range())
            .replace(|c: char| c.is_whitespace() || "\"'`,;".contains(c), ""),
    };
    if text.len() <= LONGEST {
        text
    } else {
        format!("{}… {}", &text[..text.floor_char_boundary(LONGEST / 2)], digest(&text))
    }
}

/// FNV-1a, which is the same on every machine and in every release.
pub fn digest(text: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}
