//! From findings to a report or a baseline, and an exit status.

use std::io::{self, Write};
use std::path::Path;

use super::args::{FailOn, Format, Reporting};
use super::{Session, Status, remark};
use crate::error::Error;
use crate::fix;
use crate::lint::{Analysis, Baseline, Outcome};
use crate::model::{Finding, Severity};
use crate::report::{Palette, Report, concise, counted, github, gitlab, json, pretty, sarif};

impl Reporting {
    pub(super) fn read_baseline(&self) -> Result<Option<Baseline>, Error> {
        self.baseline.as_deref().map(Baseline::read).transpose()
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
        let lacks_tools = flags.require_tools && summary.tools == 0;
        let status = if lacks_tools { Status::Findings } else { status_of(flags, &outcome.findings) };
        if let Some(path) = &flags.output {
            let report = Report { project: &analysis.project, findings: &outcome.findings, summary: &summary };
            let mut contents = Vec::new();
            let written = write(&mut contents, flags.format, &report, Palette { is_coloured: false });
            written.and_then(|()| fix::replace_file(path, &contents)).map_err(|cause| unwritable(path, &cause))?;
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
