//! From findings to a report or a baseline, and an exit status.

use std::io::{self, Write};
use std::path::Path;

use super::args::{FailOn, Format, Reporting};
use super::{Session, Status, remark};
use crate::error::Error;
use crate::files;
use crate::lint::{Analysis, Baseline, Outcome};
use crate::model::{Finding, Severity};
use crate::project::Exclusion;
use crate::report::{Palette, Report, concise, counted, github, gitlab, is_report, json, pretty, sarif};

impl Reporting {
    /// Checks the files that the flags name before any work is done, and gives the baseline.
    pub(super) fn prepare(&self) -> Result<Option<Baseline>, Error> {
        if let Some(path) = self.output.as_deref().filter(|path| has_contents(path))
            && !is_report(&files::read_text(path).map_err(|cause| Error::unreadable(path, cause))?)
        {
            let message = format!("--output would replace {}, which is not a report of webmcp-lint", path.display());
            return Err(Error::new(message).with_help(Some("name another file, or delete this one first".to_owned())));
        }
        let baseline = self.baseline.as_deref().map(Baseline::read).transpose()?;
        if let Some(path) = self.baseline.as_deref().filter(|_| baseline.as_ref().is_some_and(Baseline::is_loose)) {
            remark(&format!(
                "note: {0} has entries of version 1, which also accept another origin or parameter; \
                 write it again with `--write-baseline {0}`",
                path.display()
            ));
        }
        Ok(baseline)
    }
}

impl Session {
    pub(super) fn conclude(&self, flags: &Reporting, analysis: &Analysis, outcome: Outcome) -> Result<Status, Error> {
        match &flags.write_baseline {
            Some(path) => write_baseline(path, analysis, &outcome),
            None => self.report(flags, analysis, outcome),
        }
    }

    fn report(&self, flags: &Reporting, analysis: &Analysis, mut outcome: Outcome) -> Result<Status, Error> {
        let summary = analysis.summary(&outcome);
        if summary.tools + summary.unresolved == 0 {
            note_left_out_mentions(analysis);
        }
        self.note_stale_entries(&outcome.stale);
        let lacks_tools = flags.require_tools && summary.tools == 0;
        let status = if lacks_tools { Status::Findings } else { status_of(flags, &outcome.findings) };
        if let Some(path) = &flags.output {
            let report = Report { project: &analysis.project, findings: &outcome.findings, summary: &summary };
            let mut contents = Vec::new();
            let written = write(&mut contents, flags.format, &report, Palette { is_coloured: false });
            written.and_then(|()| files::replace(path, &contents)).map_err(|cause| unwritable(path, &cause))?;
        }
        let format = if flags.output.is_some() { Format::Pretty } else { flags.format };
        let is_quiet = flags.quiet && matches!(format, Format::Pretty | Format::Concise | Format::Github);
        outcome.findings.retain(|finding| !is_quiet || fails(flags, finding));
        if !is_quiet || status != Status::Clean {
            let report = Report { project: &analysis.project, findings: &outcome.findings, summary: &summary };
            self.print(|out, palette| write(out, format, &report, palette))?;
        }
        Ok(status)
    }

    fn note_stale_entries(&self, stale: &[String]) {
        const MOST_SHOWN: usize = 10;
        let shown = if self.shared.verbose { stale.len() } else { MOST_SHOWN };
        stale.iter().take(shown).for_each(|entry| remark(&format!("note: stale baseline entry: {entry}")));
        if !stale.is_empty() {
            let more = if stale.len() > shown { ", which `--verbose` lists" } else { "" };
            let count =
                if stale.len() == 1 { "1 stale entry".to_owned() } else { format!("{} stale entries", stale.len()) };
            remark(&format!(
                "note: the baseline has {count}{more}; write it again, or it will accept a fault that returns"
            ));
        }
    }
}

/// Finding no tool must not look clean when the site is only in what was left out, such as `dist/`.
pub(super) fn note_left_out_mentions(analysis: &Analysis) {
    for (path, reason) in analysis.left_out_mentions() {
        let path = analysis.project.display(&path);
        let advice = if reason == Exclusion::Link { "name it" } else { "name it, or list it under `include`" };
        let advice = if reason == Exclusion::Configured { String::new() } else { format!("; to check it, {advice}") };
        remark(&format!("note: {path} mentions WebMCP, but was left out ({reason}){advice}"));
    }
}

fn has_contents(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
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
    let mut baseline = if has_contents(path) { Baseline::read(path)? } else { Baseline::empty(path)? };
    let refused = baseline.record(&analysis.project, &outcome.findings);
    files::replace(path, baseline.to_text().as_bytes()).map_err(|cause| unwritable(path, &cause))?;
    remark(&format!("Wrote {} to {}.", counted(outcome.findings.len() - refused.len(), "finding"), path.display()));
    for finding in refused {
        let path = analysis.project.display(&analysis.project.file(finding.span.file).path);
        remark(&format!("note: the `{}` in {path} cannot be accepted, since it hides the whole file", finding.rule));
    }
    Ok(Status::Clean)
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::new(format!("cannot write {}: {cause}", path.display()))
}

fn fails(flags: &Reporting, finding: &Finding) -> bool {
    match flags.fail_on {
        FailOn::Error => finding.severity == Severity::Error,
        FailOn::Warning => true,
        FailOn::Never => false,
    }
}

pub fn status_of(flags: &Reporting, findings: &[Finding]) -> Status {
    if findings.iter().any(|finding| fails(flags, finding)) { Status::Findings } else { Status::Clean }
}
