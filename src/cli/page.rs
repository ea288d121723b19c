//! The `page` command.

use std::path::Path;

use super::args::{Format, PageArgs, ToolsFormat};
use super::{Session, Status, progress, remark};
use crate::browser::{self, Options};
use crate::error::Error;
use crate::lint::Analysis;
use crate::paths;

impl Session {
    pub(super) fn page(&self, page: &PageArgs) -> Result<Status, Error> {
        let listing = match page.reporting.format {
            _ if !page.list => None,
            Format::Pretty | Format::Concise => Some(ToolsFormat::Table),
            Format::Json => Some(ToolsFormat::Json),
            _ => return Err(Error::new("--list goes with the formats `pretty` and `json`")),
        };
        let baseline = page.reporting.prepare()?;
        let (analysis, failure) = self.analyse_pages(page)?;
        let status = match listing {
            Some(format) => self.list(analysis, format)?,
            None => {
                let outcome = analysis.check_against(baseline.as_ref());
                self.conclude(&page.reporting, &analysis, outcome)?.max(self.finish(analysis))
            }
        };
        Ok(status.max(self.complain(failure.as_slice())))
    }

    /// The inner error does not keep the findings from being reported.
    fn analyse_pages(&self, page: &PageArgs) -> Result<(Analysis, Option<Error>), Error> {
        let configs = self.configs()?;
        let served =
            page.targets.iter().find(|it| !browser::is_address(it)).and_then(|it| paths::real(Path::new(it)).ok());
        let folder = served.as_deref().and_then(|path| path.ancestors().find(|it| it.is_dir())).unwrap_or(&self.cwd);
        let config = configs.for_folder(folder)?;
        let options = Options {
            browser: page.browser.as_deref(),
            cdp: page.cdp.as_deref(),
            quiet_for: page.wait,
            timeout: page.timeout,
            runs_tools: page.run,
            inputs: &config.page_inputs,
            allowed_requests: &config.page_requests,
        };
        let visit = progress::during("Reading pages", || browser::visit(&page.targets, &options))?;
        visit.remarks.iter().for_each(|text| remark(&format!("note: {text}")));
        if !page.run && !page.reporting.quiet {
            remark("note: no tool was called, so outputs are unmeasured; `--run` calls the read-only ones");
        }
        let analysis = Analysis::of_frames(&visit.frames, page.run, &self.cwd, configs, page.reporting.levels.clone());
        Ok((analysis, visit.failure_to_call()))
    }
}
