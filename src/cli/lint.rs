//! The default command: lint, fix, and report.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use super::args::Lint;
use super::report::status_of;
use super::{Session, Status, remark};
use crate::error::Error;
use crate::fix::{self, Changes};
use crate::project::Overlays;
use crate::report::{counted, diff};

impl Session {
    pub(super) fn lint(&self, lint: &Lint) -> Result<Status, Error> {
        let (paths, overlays) = self.inputs(lint)?;
        let baseline = lint.reporting.read_baseline()?;
        let analyse = |overlays: &Overlays| {
            let analysis = self.analyse(&paths, &lint.reporting.levels, overlays)?;
            let outcome = analysis.check_against(baseline.as_ref());
            Ok((analysis, outcome))
        };
        let (changes, analysis, outcome) = match lint.fix || lint.diff {
            true => fix::settle(overlays.clone(), lint.unsafe_fixes, analyse)?,
            false => analyse(&overlays).map(|(analysis, outcome)| (Changes::default(), analysis, outcome))?,
        };
        let status = if lint.diff {
            self.print(|out, palette| {
                diff::write(out, &analysis.project, &changes, palette, io::stdout().is_terminal())
            })?;
            remark(&format!("{} would be made.", counted(changes.fixed, "change")));
            if changes.fixed > 0 { Status::Findings } else { status_of(&lint.reporting, &outcome.findings) }
        } else if let Some((path, given)) = overlays.iter().next().filter(|_| lint.fix) {
            let text = changes.files.get(path).map_or(given, |(_, fixed)| fixed);
            self.print(|out, _| out.write_all(text.as_bytes()))?;
            status_of(&lint.reporting, &outcome.findings)
        } else {
            let saved = self.save(&changes);
            saved.max(self.conclude(&lint.reporting, &analysis, outcome)?)
        };
        Ok(status.max(self.finish(analysis)))
    }

    /// The paths to report on, with standard input as an overlay.
    fn inputs(&self, lint: &Lint) -> Result<(Vec<PathBuf>, Overlays), Error> {
        let is_stdin = |path: &PathBuf| path == Path::new("-");
        let Some(name) = &lint.stdin_filename else {
            let help = Some("add `--stdin-filename src/tools.ts`, which gives its language and its imports".to_owned());
            return match lint.paths.iter().any(is_stdin) {
                true => Err(Error::new("standard input needs a name").with_help(help)),
                false => Ok((lint.paths.clone(), Overlays::default())),
            };
        };
        if lint.paths.len() > 1 || lint.paths.iter().any(|path| !is_stdin(path) && path != Path::new(".")) {
            return Err(Error::new("--stdin-filename goes with `-`, and with no other path"));
        }
        let mut bytes = Vec::new();
        io::stdin()
            .read_to_end(&mut bytes)
            .map_err(|cause| Error::new(format!("cannot read standard input: {cause}")))?;
        let path = name.canonicalize().unwrap_or_else(|_| self.cwd.join(name).components().collect());
        let text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        Ok((vec![path.clone()], [(path, text)].into_iter().collect()))
    }

    fn save(&self, changes: &Changes) -> Status {
        let errors: Vec<Error> =
            changes.files.iter().filter_map(|(path, (old, new))| fix::save(path, old, new).err()).collect();
        if changes.fixed > 0 && errors.is_empty() {
            remark(&format!("Made {} in {}.", counted(changes.fixed, "change"), counted(changes.files.len(), "file")));
        }
        self.complain(&errors)
    }
}
