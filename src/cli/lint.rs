//! The default command: lint, fix, and report.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use super::args::Lint;
use super::report::status_of;
use super::{Session, Status, remark};
use crate::error::Error;
use crate::fix::{self, Change, Changes, Fixer};
use crate::project::{Overlays, Project, project_root};
use crate::report::{counted, diff};
use crate::{files, paths};

/// What the user named.
struct Input {
    paths: Vec<PathBuf>,
    /// The bytes of standard input, which stand for the only path.
    piped: Option<Vec<u8>>,
}

impl Session {
    pub(super) fn lint(&self, lint: &Lint) -> Result<Status, Error> {
        let input = self.input(lint)?;
        let baseline = lint.reporting.prepare()?;
        let governed = if input.piped.is_some() { Vec::new() } else { self.governed_folders(lint)? };
        let reported = [&input.paths[..], &governed].concat();
        let check = |overlays: &Overlays| {
            let analysis = self.analyse(&reported, &lint.reporting.levels, overlays)?;
            let outcome = analysis.check_against(baseline.as_ref());
            Ok((analysis, outcome))
        };
        if !lint.fix && !lint.diff {
            let (analysis, outcome) = check(&input.overlays())?;
            return Ok(self.conclude(&lint.reporting, &analysis, outcome)?.max(self.finish(analysis)));
        }
        let named: Vec<PathBuf> = input.paths.iter().map(|path| paths::intended(path)).collect();
        let may_edit = |path: &Path| governed.is_empty() || named.iter().any(|it| paths::is_under(path, it));
        let fixer = Fixer { check: &check, may_edit: &may_edit, includes_unsafe: lint.unsafe_fixes };
        let (changes, (mut analysis, mut outcome)) = fixer.settle(&input.overlays())?;
        let status = if lint.diff {
            self.show_patch(&input, &analysis.project, &changes)?.max(status_of(&lint.reporting, &outcome.findings))
        } else if let Some(given) = &input.piped {
            let fixed = changes.iter().next().map(|(path, it)| input.versions(&analysis.project, path, it)).transpose();
            let bytes = if let Ok(Some([_, fixed])) = &fixed { fixed } else { given };
            self.print(|out, _| out.write_all(bytes))?;
            self.complain(fixed.err().as_slice()).max(status_of(&lint.reporting, &outcome.findings))
        } else {
            let saved = self.save(&input, &analysis.project, &changes);
            // The report is about what is on the disk.
            if saved == Status::Trouble {
                (analysis, outcome) = check(&Overlays::default())?;
            }
            saved.max(self.conclude(&lint.reporting, &analysis, outcome)?)
        };
        Ok(status.max(self.finish(analysis)))
    }

    fn input(&self, lint: &Lint) -> Result<Input, Error> {
        let is_stdin = |path: &PathBuf| path == Path::new("-");
        let Some(name) = &lint.stdin_filename else {
            let help = Some("add `--stdin-filename src/tools.ts`, which gives its language and its imports".to_owned());
            return match lint.paths.iter().any(is_stdin) {
                true => Err(Error::new("standard input needs a name").with_help(help)),
                false => Ok(Input { paths: lint.paths.clone(), piped: None }),
            };
        };
        if lint.paths.len() > 1 || lint.paths.iter().any(|path| !is_stdin(path) && path != Path::new(".")) {
            return Err(Error::new("--stdin-filename goes with `-`, and with no other path"));
        }
        let mut bytes = Vec::new();
        io::stdin()
            .read_to_end(&mut bytes)
            .map_err(|cause| Error::new(format!("cannot read standard input: {cause}")))?;
        Ok(Input { paths: vec![paths::intended(name)], piped: Some(bytes) })
    }

    /// A named configuration file or baseline stands for all that it governs, so that a hook sees what it changes.
    fn governed_folders(&self, lint: &Lint) -> Result<Vec<PathBuf>, Error> {
        let in_use = [&self.shared.config, &lint.reporting.baseline].into_iter().flatten();
        let in_use: Vec<PathBuf> = in_use.map(|path| paths::intended(path)).collect();
        let configs = self.configs()?;
        let governed = |path: PathBuf| match in_use.contains(&path) {
            true => Some(project_root(&path)),
            false => Some(path.parent()?.to_owned()).filter(|_| configs.is_configuration(&path)),
        };
        Ok(lint.paths.iter().filter_map(|path| governed(paths::real(path).ok()?)).collect())
    }

    fn show_patch(&self, input: &Input, project: &Project, changes: &Changes) -> Result<Status, Error> {
        let (is_terminal, mut errors, mut fixes) = (io::stdout().is_terminal(), Vec::new(), 0);
        self.print(|out, palette| {
            for (path, change) in changes {
                let Ok([old, new]) = input.versions(project, path, change).map_err(|it| errors.push(it)) else {
                    continue;
                };
                let versions =
                    if is_terminal { [change.old.as_bytes(), change.new.as_bytes()] } else { [&*old, &*new] };
                diff::write(out, &project.display(path), versions, palette, is_terminal)?;
                fixes += change.fixes;
            }
            Ok(())
        })?;
        remark(&format!("{} would be made.", counted(fixes, "change")));
        Ok(self.complain(&errors).max(if changes.is_empty() { Status::Clean } else { Status::Findings }))
    }

    fn save(&self, input: &Input, project: &Project, changes: &Changes) -> Status {
        let (mut errors, mut fixes) = (Vec::new(), 0);
        for (path, change) in changes {
            let write = |[_, new]: [Vec<u8>; 2]| files::replace(path, &new).map_err(|it| not_fixed(project, path, it));
            match input.versions(project, path, change).and_then(write) {
                Ok(()) => fixes += change.fixes,
                Err(error) => errors.push(error),
            }
        }
        if fixes > 0 {
            remark(&format!("Made {} in {}.", counted(fixes, "change"), counted(changes.len() - errors.len(), "file")));
        }
        self.complain(&errors)
    }
}

impl Input {
    fn overlays(&self) -> Overlays {
        let overlay = |bytes: &Vec<u8>| (self.paths[0].clone(), encoding_rs::UTF_8.decode(bytes).0.into_owned());
        self.piped.iter().map(overlay).collect()
    }

    /// A changed file's bytes, before and after.
    fn versions(&self, project: &Project, path: &Path, change: &Change) -> Result<[Vec<u8>; 2], Error> {
        let old =
            self.piped.clone().map_or_else(|| std::fs::read(path), Ok).map_err(|it| not_fixed(project, path, it))?;
        let new = fix::encode(&old, &change.old, &change.new).map_err(|it| not_fixed(project, path, it))?;
        Ok([old, new])
    }
}

fn not_fixed(project: &Project, path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("{} was not fixed: {cause}", project.display(path)))
}
