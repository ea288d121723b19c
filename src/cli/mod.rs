//! The command line: from arguments to output and an exit status.

mod args;
mod lint;
mod page;
mod progress;
mod report;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anstream::AutoStream;
use clap::{ColorChoice, CommandFactory};
use rayon::ThreadPool;

use crate::config::{Config, Configs, Globs, Level, Selector};
use crate::error::Error;
use crate::lint::Analysis;
use crate::model::escape_controls;
use crate::project::{Overlays, Request};
use crate::report::{Palette, json, manual, markdown, pretty, table};
use crate::{panics, paths};
use args::{Cli, Command, Shared, ToolsFormat};

/// Parsing and evaluation recurse as deep as their limits allow. Only the part that is used takes memory.
pub const STACK_SIZE: usize = 64 << 20;
const MOST_THREADS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Clean,
    Findings,
    Trouble,
}

struct Session {
    shared: Shared,
    cwd: PathBuf,
}

pub fn main() -> ExitCode {
    panics::print_as_text();
    // Threads start, and build the table of libraries, while the arguments are read.
    let workers = start_workers().inspect(|workers| workers.spawn(crate::discover::prepare));
    let Cli { command, lint, mut shared } = Cli::from_command_line();
    // An editor opens any file, and must agree with a full run about which ones count.
    shared.force_exclude |= matches!(command, Some(Command::Server { .. }));
    let session = Session { shared, cwd: paths::real(Path::new(".")).unwrap_or_default() };
    let work = || match command {
        None => session.lint(&lint),
        Some(Command::Completions { shell }) => session.completions(shell).map(|()| Status::Clean),
        Some(Command::Tools { paths, format }) => {
            session.list(session.analyse(&paths, &[], &Overlays::default())?, format)
        }
        Some(Command::Page(page)) => session.page(&page),
        Some(Command::Server { .. }) => {
            let was_shut_down = crate::lsp::serve(&|paths, buffers| session.analyse(paths, &[], buffers))?;
            // The protocol asks for status 1 after an `exit` that no `shutdown` came before.
            Ok(if was_shut_down { Status::Clean } else { Status::Findings })
        }
        Some(Command::Rules) => session.print(manual::write_rules).map(|()| Status::Clean),
        Some(Command::Explain { rule }) => {
            session.print(|out, palette| manual::write_page(out, rule, palette)).map(|()| Status::Clean)
        }
    };
    let status = workers.and_then(|workers| panics::contain_run(|| workers.install(work)));
    ExitCode::from(status.unwrap_or_else(|error| session.complain(&[error])) as u8)
}

fn start_workers() -> Result<ThreadPool, Error> {
    let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
    let threads = if std::env::var_os("RAYON_NUM_THREADS").is_some() { 0 } else { cores() };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
    pool.map_err(|cause| Error::new(format!("cannot start threads: {cause}")))
}

impl Session {
    fn list(&self, analysis: Analysis, format: ToolsFormat) -> Result<Status, Error> {
        if analysis.tools().next().is_none() {
            report::note_left_out_mentions(&analysis);
        }
        self.print(|out, palette| match format {
            ToolsFormat::Table => table::write(out, &analysis, palette),
            ToolsFormat::Json => json::write_tools(out, &analysis.project, analysis.tools()),
            ToolsFormat::Markdown => markdown::write(out, &analysis),
        })?;
        Ok(self.finish(analysis))
    }

    fn completions(&self, shell: clap_complete::Shell) -> Result<(), Error> {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "webmcp-lint", &mut script);
        self.print(|out, _| out.write_all(&script))
    }

    fn configs(&self) -> Result<Arc<Configs>, Error> {
        Ok(Arc::new(match &self.shared.config {
            Some(path) => Configs::from_file(path)?,
            None if self.shared.no_config => Configs::fixed(Config::default()),
            None => Configs::default(),
        }))
    }

    fn analyse(&self, paths: &[PathBuf], levels: &[(Selector, Level)], overlays: &Overlays) -> Result<Analysis, Error> {
        let configs = self.configs()?;
        let exclude = Globs::new(self.shared.exclude.iter().map(String::as_str));
        let exclude = exclude.map_err(|cause| Error::new(format!("bad --exclude: {cause}")))?;
        let force_exclude = self.shared.force_exclude;
        let request = Request { cwd: &self.cwd, paths, configs: &configs, exclude: &exclude, force_exclude, overlays };
        progress::during("Finding tools", || Analysis::new(&request, levels.to_vec()))
    }

    /// Says what was left out and what could not be read.
    fn finish(&self, analysis: Analysis) -> Status {
        let project = &analysis.project;
        for (path, reason) in if self.shared.verbose { analysis.left_out() } else { Vec::new() } {
            if project.is_target(&path) || self.shared.force_exclude {
                remark(&format!("left out {}: {reason}", project.display(&path)));
            }
        }
        if self.shared.verbose {
            crate::report::account::lines(&analysis).iter().for_each(|line| remark(line));
        }
        let status = self.complain(&project.errors());
        // The process is about to end, which frees the memory faster than dropping it does.
        std::mem::forget(analysis);
        status
    }

    fn complain(&self, errors: &[Error]) -> Status {
        let palette = self.palette(AutoStream::choice(&io::stderr()));
        for error in errors {
            let _ = io::stderr().write_all(pretty::render_error(error, &self.cwd, palette).as_bytes());
        }
        if errors.is_empty() { Status::Clean } else { Status::Trouble }
    }

    /// Writes to standard output. A reader that has had enough, such as `head`, is not an error.
    fn print(&self, write: impl FnOnce(&mut dyn Write, Palette) -> io::Result<()>) -> Result<(), Error> {
        let palette = self.palette(AutoStream::choice(&io::stdout()));
        let mut out = BufWriter::with_capacity(1 << 16, AutoStream::always(io::stdout().lock()));
        match write(&mut out, palette).and_then(|()| out.flush()) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::new(format!("cannot write the output: {cause}")))
            }
            _ => Ok(()),
        }
    }

    fn palette(&self, detected: anstream::ColorChoice) -> Palette {
        let is_coloured = match self.shared.color {
            ColorChoice::Auto => detected != anstream::ColorChoice::Never,
            choice => choice == ColorChoice::Always,
        };
        Palette { is_coloured }
    }
}

/// A line on standard error. There is nowhere left to report a failure to write it.
fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{}", escape_controls(text));
}
