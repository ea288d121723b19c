//! The default command: lint, fix, and report.

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use super::args::{FailOn, Format, Lint};
use super::{Session, Status, remark};
use crate::error::Error;
use crate::fix::{self, Changes};
use crate::lint::{Analysis, Baseline, Outcome};
use crate::model::{Finding, Severity};
use crate::project::Overlays;
use crate::report::{Palette, Report, concise, counted, diff, github, gitlab, json, pretty, sarif};

impl Session {
    pub(super) fn lint(&self, lint: &Lint) -> Result<Status, Error> {
        let (paths, overlays) = self.inputs(lint)?;
        let analyse = |overlays: &Overlays| {
            let baseline = lint.baseline.as_deref().map(Baseline::read).transpose()?;
            let analysis = self.analyse(&paths, &lint.levels, overlays)?;
            let mut outcome = analysis.check();
            baseline.into_iter().for_each(|baseline| baseline.apply(&analysis.project, &mut outcome));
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
            remark(&format!("{} would be fixed.", counted(changes.fixed, "finding")));
            if changes.fixed > 0 { Status::Findings } else { status_of(lint, &outcome.findings) }
        } else if let Some((path, given)) = overlays.iter().next().filter(|_| lint.fix) {
            let text = changes.files.get(path).map_or(given, |(_, fixed)| fixed);
            self.print(|out, _| out.write_all(text.as_bytes()))?;
            status_of(lint, &outcome.findings)
        } else {
            let saved = self.save(&changes);
            saved.max(match &lint.write_baseline {
                Some(path) => write_baseline(path, &analysis, &outcome)?,
                None => self.report(lint, &analysis, outcome)?,
            })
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
            remark(&format!(
                "Fixed {} in {}.",
                counted(changes.fixed, "finding"),
                counted(changes.files.len(), "file")
            ));
        }
        self.complain(&errors)
    }

    pub(super) fn report(&self, lint: &Lint, analysis: &Analysis, mut outcome: Outcome) -> Result<Status, Error> {
        let summary = analysis.summary(&outcome);
        let lacks_tools = lint.require_tools && summary.tools == 0;
        let status = if lacks_tools { Status::Findings } else { status_of(lint, &outcome.findings) };
        if let Some(path) = &lint.output {
            let report = Report { project: &analysis.project, findings: &outcome.findings, summary: &summary };
            let mut contents = Vec::new();
            let written = write(&mut contents, lint.format, &report, Palette { is_coloured: false });
            written.and_then(|()| fix::replace_file(path, &contents)).map_err(|cause| unwritable(path, &cause))?;
        }
        let format = if lint.output.is_some() { Format::Pretty } else { lint.format };
        let is_quiet = lint.quiet && matches!(format, Format::Pretty | Format::Concise | Format::Github);
        outcome.findings.retain(|finding| !is_quiet || fails(lint, finding));
        if !is_quiet || status != Status::Clean {
            let report = Report { project: &analysis.project, findings: &outcome.findings, summary: &summary };
            self.print(|out, palette| write(out, format, &report, palette))?;
        }
        Ok(status)
    }
}

fn write(out: &mut dyn Write, format: Format, report: &Report, palette: Palette) -> io::Result<()> {
    match format {
        Format::Pretty => pretty::write(out, report, palette),
        Format::Concise => concise::write(out, report, palette),
        Format::Json => json::write_findings(out, report),
        Format::Sarif => sarif::write(out, report),
        Format::Github => github::write(out, report),
        Format::Gitlab => gitlab::write(out, report),
    }
}

fn write_baseline(path: &Path, analysis: &Analysis, outcome: &Outcome) -> Result<Status, Error> {
    let has_contents = path.metadata().is_ok_and(|file| file.len() > 0);
    let mut baseline = if has_contents { Baseline::read(path)? } else { Baseline::empty(path)? };
    baseline.record(&analysis.project, &outcome.findings);
    fix::replace_file(path, baseline.to_text().as_bytes()).map_err(|cause| unwritable(path, &cause))?;
    remark(&format!("Wrote {} to {}.", counted(outcome.findings.len(), "finding"), path.display()));
    Ok(Status::Clean)
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::new(format!("cannot write {}: {cause}", path.display()))
}

fn fails(lint: &Lint, finding: &Finding) -> bool {
    match lint.fail_on {
        FailOn::Error => finding.severity == Severity::Error,
        FailOn::Warning => true,
        FailOn::Never => false,
    }
}

fn status_of(lint: &Lint, findings: &[Finding]) -> Status {
    if findings.iter().any(|finding| fails(lint, finding)) { Status::Findings } else { Status::Clean }
}
