//! The `page` command.

use std::path::Path;

use super::args::{Format, Page, ToolsFormat};
use super::{Session, Status, progress, remark};
use crate::browser::{self, Options};
use crate::error::Error;
use crate::lint::Analysis;

impl Session {
    pub(super) fn page(&self, page: &Page) -> Result<Status, Error> {
        let listing = match page.reporting.format {
            _ if !page.list => None,
            Format::Pretty | Format::Concise => Some(ToolsFormat::Table),
            Format::Json => Some(ToolsFormat::Json),
            _ => return Err(Error::new("--list goes with the formats `pretty` and `json`")),
        };
        let baseline = page.reporting.read_baseline()?;
        let analysis = self.analyse_pages(page)?;
        if let Some(format) = listing {
            return self.list(analysis, format);
        }
        let outcome = analysis.check_against(baseline.as_ref());
        let status = self.conclude(&page.reporting, &analysis, outcome)?;
        Ok(status.max(self.finish(analysis)))
    }

    fn analyse_pages(&self, page: &Page) -> Result<Analysis, Error> {
        let configs = self.configs()?;
        let served =
            page.targets.iter().find(|it| !browser::is_address(it)).and_then(|it| Path::new(it).canonicalize().ok());
        let folder = served.as_deref().and_then(|path| path.ancestors().find(|it| it.is_dir())).unwrap_or(&self.cwd);
        let config = configs.for_folder(folder)?;
        let options = Options {
            browser: page.browser.as_deref(),
            cdp: page.cdp.as_deref(),
            quiet_for: page.wait,
            timeout: page.timeout,
            runs_tools: page.run,
            inputs: &config.page_inputs,
        };
        let visit = progress::during("Reading pages", || browser::visit(&page.targets, &options))?;
        visit.remarks.iter().for_each(|text| remark(&format!("note: {text}")));
        if !page.run && !page.reporting.quiet {
            remark("note: no tool was called, so outputs are unmeasured; `--run` calls the read-only ones");
        }
        Ok(Analysis::of_frames(&visit.frames, page.run, &self.cwd, configs, page.reporting.levels.clone()))
    }
}
