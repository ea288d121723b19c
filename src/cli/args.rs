use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, Args, ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::config::{Level, Rule, Selector};

const EXAMPLES: &str = "\
Examples:
  webmcp-lint                            Lint the current folder
  webmcp-lint src/tools.ts               Report only what touches this file
  webmcp-lint --rule long-name=warning   Do not fail on one rule
  webmcp-lint --diff --unsafe-fixes      Show every fix as a patch
  webmcp-lint --write-baseline b.json    Accept today's findings, for use with --baseline
  webmcp-lint --format github            Annotate a pull request
  webmcp-lint tools                      List the tools, with their budget use
  webmcp-lint page dist --run            Check a built site in Chrome, with its outputs
  webmcp-lint explain long-description   Read about a rule

Exit status: 0 when nothing reaches --fail-on, 1 when something does, 2 when the run could not be done as asked.";

/// Finds the WebMCP tools in a web project and checks their hints, budgets and origins.
#[derive(Parser)]
#[command(name = "webmcp-lint", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub lint: Lint,
    #[command(flatten)]
    pub shared: Shared,
}

impl Cli {
    /// Exits on bad arguments. The flags of a lint run would be lost before a command, so they are refused there.
    pub fn from_command_line() -> Self {
        let mut command = Self::command();
        let matches =
            command.try_get_matches_from_mut(with_files_as_paths(&command)).unwrap_or_else(|error| error.exit());
        let is_lost = |flag: &&Arg| {
            !flag.is_global_set()
                && matches.ids().any(|id| id == flag.get_id())
                && matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
        };
        // These only judge findings, so one set of flags can serve a lint run and a listing.
        let is_harmless = |flag: &&str| {
            matches.subcommand_name() == Some("tools")
                && ["rule", "fail-on", "baseline", "require-tools", "quiet"].contains(flag)
        };
        let lost = command
            .get_arguments()
            .filter(is_lost)
            .filter_map(Arg::get_long)
            .find(|flag| !is_harmless(flag))
            .map(str::to_owned);
        if let Some((flag, name)) = lost.zip(matches.subcommand_name()) {
            let message =
                format!("`--{flag}` stands before the command `{name}`; for a folder of that name, write `./{name}`");
            command.error(ErrorKind::ArgumentConflict, message).exit();
        }
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

/// A hook puts the staged files after `--force-exclude`, and one may be named like a command or a flag.
fn with_files_as_paths(command: &clap::Command) -> Vec<OsString> {
    let is_command = |word: &OsString| word == "help" || command.find_subcommand(word).is_some();
    // A submodule is staged as one entry too.
    let is_entry = |path: &Path| path.symlink_metadata().is_ok_and(|it| !it.is_dir()) || path.join(".git").exists();
    let mut args: Vec<OsString> = std::env::args_os().collect();
    let flag = args.iter().take_while(|word| !is_command(word)).position(|word| word == "--force-exclude");
    for word in args.iter_mut().skip(flag.map_or(usize::MAX, |at| at + 1)) {
        if (is_command(word) || word.as_encoded_bytes().starts_with(b"-")) && is_entry(Path::new(word)) {
            *word = Path::new(".").join(&word).into();
        }
    }
    args
}

#[derive(Subcommand)]
pub enum Command {
    /// List the tools as an agent gets them
    Tools {
        /// Files and folders to list the tools of
        #[arg(value_name = "PATH", default_value = ".")]
        paths: Vec<PathBuf>,
        /// How to print the tools
        #[arg(long, value_enum, default_value_t)]
        format: ToolsFormat,
    },
    /// Lint running pages in Chrome or Chromium
    Page(PageArgs),
    /// Run as a language server, on standard input and output
    Server {
        /// Has no effect; some editors always pass it
        #[arg(long, hide = true)]
        stdio: bool,
        /// Has no effect, since the server ends when its input does
        #[arg(long = "clientProcessId", value_name = "ID", hide = true)]
        client_process_id: Option<String>,
    },
    /// List the rules
    Rules,
    /// Print a rule's page
    Explain {
        /// A name that `webmcp-lint rules` lists
        rule: Rule,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("fixing").args(["fix", "diff"]).multiple(true))]
pub struct Lint {
    /// Files and folders to report on. The project around them is read as far as needed; `-` is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub reporting: Reporting,
    /// The path that standard input stands for
    #[arg(long, value_name = "FILE")]
    pub stdin_filename: Option<PathBuf>,
    /// Apply the fixes that cannot change behaviour
    #[arg(long)]
    pub fix: bool,
    /// Also apply or show the fixes that add, move or correct a hint, an origin or the API used
    #[arg(long, requires = "fixing")]
    pub unsafe_fixes: bool,
    /// Print the fixes as a patch, and change no file
    #[arg(long, conflicts_with = "write_baseline")]
    pub diff: bool,
}

#[derive(Args)]
pub struct PageArgs {
    /// Addresses to open. A folder or an HTML file is served on loopback
    #[arg(value_name = "URL", required = true)]
    pub targets: Vec<String>,
    /// Call the read-only tools, and those in `[page.inputs]`, to measure their output
    #[arg(long)]
    pub run: bool,
    /// List the tools instead of the findings, as a table or with `--format json`
    #[arg(long, conflicts_with_all = ["output", "baseline", "write_baseline", "require_tools"])]
    pub list: bool,
    /// The Chrome or Chromium to start
    #[arg(long, value_name = "PROGRAM")]
    pub browser: Option<PathBuf>,
    /// Use a running browser, such as http://127.0.0.1:9222
    #[arg(long, value_name = "URL", conflicts_with = "browser")]
    pub cdp: Option<String>,
    /// How long a page must go without a new tool, script or data before it is read
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = seconds)]
    pub wait: Duration,
    /// The longest wait for the browser, a page or an answer
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub timeout: Duration,
    #[command(flatten)]
    pub reporting: Reporting,
}

#[derive(Args)]
pub struct Reporting {
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Write the report to a new file or over an earlier report, and the readable report to the terminal
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Set a rule, a group or `all` to error, warning or off. Repeatable; a later one wins
    #[arg(long = "rule", value_name = "NAME=LEVEL", value_parser = rule_level)]
    pub levels: Vec<(Selector, Level)>,
    /// The lowest level that gives exit status 1
    #[arg(long, value_enum, value_name = "LEVEL", default_value_t)]
    pub fail_on: FailOn,
    /// Exit with status 1 when no tool is found
    #[arg(long)]
    pub require_tools: bool,
    /// Leave out the findings that this file holds
    #[arg(long, value_name = "FILE", conflicts_with = "write_baseline")]
    pub baseline: Option<PathBuf>,
    /// Accept the current findings, by writing them to this file
    #[arg(long, value_name = "FILE")]
    pub write_baseline: Option<PathBuf>,
    /// Print only the findings that fail the run
    #[arg(long, short)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct Shared {
    /// Use this configuration file for every tool
    #[arg(long, value_name = "FILE", global = true, conflicts_with = "no_config")]
    pub config: Option<PathBuf>,
    /// Use no configuration file
    #[arg(long, global = true)]
    pub no_config: bool,
    /// Leave out the paths that match. Repeatable
    #[arg(long, value_name = "GLOB", global = true)]
    pub exclude: Vec<String>,
    /// Leave out a named file if a walk from the project's root would
    #[arg(long, global = true)]
    pub force_exclude: bool,
    /// When to use colours
    #[arg(long, value_enum, value_name = "WHEN", global = true, default_value_t)]
    pub color: ColorChoice,
    /// Say what was left out and why, and what became of each mention of WebMCP
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Pretty,
    Concise,
    Json,
    Sarif,
    Github,
    Gitlab,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ToolsFormat {
    #[default]
    #[value(alias = "pretty")]
    Table,
    Json,
    Markdown,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

fn rule_level(setting: &str) -> Result<(Selector, Level), String> {
    let (name, level) = setting.split_once('=').ok_or("write NAME=LEVEL, as in `long-name=off`")?;
    let level = [Level::Error, Level::Warning, Level::Off].into_iter().find(|known| known.name() == level);
    Ok((Selector::try_from(name.to_owned())?, level.ok_or("the level is `error`, `warning` or `off`")?))
}

fn seconds(written: &str) -> Result<Duration, &'static str> {
    let seconds = written.parse::<f64>().ok().filter(|it| (0.001..=3600.0).contains(it));
    seconds.map(Duration::from_secs_f64).ok_or("write a number of seconds above 0, up to 3600")
}
