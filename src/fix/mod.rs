//! Applies fixes in memory until none is left, and keeps only those that do what they promise.

mod edit;
mod encoding;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Error;
use crate::lint::{Analysis, Identity, Outcome};
use crate::model::Severity;
use crate::project::{File, Overlays};
use crate::syntax;
pub use edit::{Edit, Fix, spell};
use encoding::REPLACEMENT;
pub use encoding::encode;

/// One fix can uncover another, as a test of `navigator` does once the call behind it is mended.
const MOST_PASSES: usize = 8;

pub type Changes = BTreeMap<PathBuf, Change>;
pub type Checked = (Analysis, Outcome);

/// A file's text before and after its fixes.
pub struct Change {
    pub old: String,
    pub new: String,
    pub fixes: usize,
}

pub struct Fixer<'f> {
    pub check: &'f dyn Fn(&Overlays) -> Result<Checked, Error>,
    pub may_edit: &'f dyn Fn(&Path) -> bool,
    pub includes_unsafe: bool,
}

/// How many findings there are of each identity, and whether they are errors.
type Tally = FxHashMap<Identity, (usize, bool)>;

struct Attempt {
    changes: Changes,
    before: Tally,
    after: Checked,
    /// The findings that were fixed, and whether safely.
    fixed: FxHashMap<Identity, bool>,
    /// Those that still offered a fix after the last pass.
    unsettled: Vec<Identity>,
}

impl Fixer<'_> {
    /// The changes, and the check of the result. A fix is kept only if it removes its finding and adds no error.
    pub fn settle(&self, overlays: &Overlays) -> Result<(Changes, Checked), Error> {
        let mut rejected = FxHashSet::default();
        loop {
            let attempt = self.attempt(overlays.clone(), &rejected)?;
            let earlier = rejected.len();
            rejected.extend(attempt.failures());
            if rejected.len() == earlier {
                return Ok((attempt.changes, attempt.after));
            }
        }
    }

    fn attempt(&self, mut overlays: Overlays, rejected: &FxHashSet<Identity>) -> Result<Attempt, Error> {
        let after = (self.check)(&overlays)?;
        let (changes, before, fixed, unsettled) = Default::default();
        let mut attempt = Attempt { changes, before, after, fixed, unsettled };
        for pass in 1..=MOST_PASSES {
            let (analysis, outcome) = &attempt.after;
            let mut by_file: BTreeMap<_, Vec<(Fix, Vec<Identity>)>> = BTreeMap::new();
            for finding in &outcome.findings {
                let Some(fix) = finding.remedy.as_ref().and_then(|it| spell(&analysis.project, it)) else { continue };
                let identities = Identity::all_of(&analysis.project, finding);
                if (fix.is_safe || self.includes_unsafe) && !identities.iter().any(|it| rejected.contains(it)) {
                    by_file.entry(fix.file).or_default().push((fix, identities));
                }
            }
            let files = by_file.into_iter().map(|(id, fixes)| (analysis.project.file(id), fixes));
            let editable = files.filter(|(file, _)| file.is_target && (self.may_edit)(&file.path));
            let edited: Vec<_> = editable.filter_map(|(file, fixes)| Some((apply(&file, fixes)?, file))).collect();
            if edited.is_empty() {
                break;
            } else if pass == 1 {
                attempt.before = tally(&attempt.after);
            } else if pass == MOST_PASSES {
                attempt.unsettled = edited.into_iter().flat_map(|((_, fixes), _)| fixes).flat_map(|it| it.1).collect();
                break;
            }
            for ((text, fixes), file) in edited {
                let unchanged = || Change { old: file.source.text.clone(), new: String::new(), fixes: 0 };
                let change = attempt.changes.entry(file.path.clone()).or_insert_with(unchanged);
                (change.new, change.fixes) = (text.clone(), change.fixes + fixes.len());
                overlays.insert(file.path.clone(), text);
                for (fix, identities) in fixes {
                    attempt.fixed.extend(identities.into_iter().map(|identity| (identity, fix.is_safe)));
                }
            }
            attempt.after = (self.check)(&overlays)?;
        }
        Ok(attempt)
    }
}

impl Attempt {
    /// The findings whose fixes must be taken back.
    fn failures(&self) -> Vec<Identity> {
        if self.fixed.is_empty() {
            return Vec::new();
        }
        let after = tally(&self.after);
        let count = |tally: &Tally, identity: &Identity| tally.get(identity).map_or(0, |it| it.0);
        let staying = self.fixed.keys().filter(|it| count(&after, it) >= count(&self.before, it).max(1));
        let staying: Vec<Identity> = staying.chain(&self.unsettled).cloned().collect();
        if !staying.is_empty() {
            return staying;
        }
        let added = after.iter().filter(|(it, (now, is_error))| *is_error && *now > count(&self.before, it));
        let (paths, tools): (FxHashSet<_>, FxHashSet<_>) = added.map(|(it, _)| (&it.path, &it.tool)).unzip();
        // The likeliest causes go first. If they were not it, the next attempt shows the error again.
        let suspicion =
            |(it, is_safe): &(&Identity, &bool)| (!**is_safe, tools.contains(&it.tool), paths.contains(&it.path));
        let highest = self.fixed.iter().map(|it| suspicion(&it)).max().filter(|_| !paths.is_empty());
        self.fixed.iter().filter(|it| Some(suspicion(it)) == highest).map(|(it, _)| it.clone()).collect()
    }
}

fn tally((analysis, outcome): &Checked) -> Tally {
    let mut tally = Tally::default();
    for finding in &outcome.findings {
        for identity in Identity::all_of(&analysis.project, finding) {
            tally.entry(identity).or_insert((0, finding.severity == Severity::Error)).0 += 1;
        }
    }
    tally
}

/// The new text and the fixes that are in it. Nothing if the file, or the result, does not parse.
fn apply<T>(file: &File, mut fixes: Vec<(Fix, T)>) -> Option<(String, Vec<(Fix, T)>)> {
    fixes.sort_by_key(|(fix, _)| fix.edits[0].range.start);
    let (old, mut new) = (&file.source.text, String::new());
    let (mut copied, mut applied) = (0, Vec::new());
    let keeps_bytes =
        |it: &Edit| !it.text.contains(REPLACEMENT) && !file.source.slice(it.range.clone()).contains(REPLACEMENT);
    for (fix, tag) in fixes {
        // A fix that touches an earlier one waits for the next pass.
        if !applied.is_empty() && fix.edits[0].range.start <= copied
            || fix.edits.windows(2).any(|pair| pair[0].range.end > pair[1].range.start)
            || !fix.edits.iter().all(keeps_bytes)
        {
            continue;
        }
        for Edit { range, text } in &fix.edits {
            new.extend([old.get(copied..range.start)?, text]);
            copied = range.end;
        }
        applied.push((fix, tag));
    }
    new += old.get(copied..)?;
    let is_sound = file.module().errors.is_empty() && syntax::parse(file.id, &new, file.language).errors.is_empty();
    (is_sound && !applied.is_empty()).then_some((new, applied))
}
