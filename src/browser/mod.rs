//! Opens pages in Chrome or Chromium, and brings back what they registered. It judges nothing.

mod calls;
mod connection;
mod launch;
mod screen;
mod serve;
mod sources;
mod tab;
mod traffic;

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::config::Inputs;
use crate::error::Error;
use crate::model::{Method, quote};
use crate::project::Source;
use connection::Connection;
use launch::Browser;
use screen::Screen;
use serve::Folder;
use tab::Tab;

pub struct Options<'o> {
    pub browser: Option<&'o Path>,
    /// The DevTools address of a browser that is running already.
    pub cdp: Option<&'o str>,
    /// How long a page must be quiet before its tools are read.
    pub quiet_for: Duration,
    pub timeout: Duration,
    pub runs_tools: bool,
    pub inputs: &'o Inputs,
    pub allowed_requests: &'o globset::GlobSet,
}

#[derive(Default)]
pub struct Visit {
    pub frames: Vec<Frame>,
    /// What could not be checked, for the user to read.
    pub remarks: Vec<String>,
    /// Some tool is read-only or is named in `[page.inputs]`, and tools were to be run.
    had_tool_to_call: bool,
}

impl Visit {
    /// A run that measured nothing must not pass for one that found nothing.
    pub fn failure_to_call(&self) -> Option<Error> {
        let has_called = self.frames.iter().flat_map(|frame| frame.calls.values()).any(|call| call.has_run);
        let help = Some("the notes above give the reason for each tool".to_owned());
        (self.had_tool_to_call && !has_called).then(|| Error::new("--run could call no tool").with_help(help))
    }
}

/// One document, once it has settled.
pub struct Frame {
    pub html: String,
    pub registrations: Vec<Registration>,
    /// The document first, then its scripts, or their originals where a source map holds them.
    pub sources: Vec<Served>,
    /// By tool name. Empty unless tools are run.
    pub calls: IndexMap<String, Call>,
}

pub struct Registration {
    /// The arguments of `registerTool` as JavaScript, with every value written out.
    pub code: String,
    /// The calls that led to it, innermost first: an index into `sources` and a byte offset.
    pub stack: Vec<(usize, usize)>,
}

pub struct Served {
    /// The real file for a served folder. Otherwise the address, which reads as a relative path.
    pub path: PathBuf,
    pub source: Source,
}

pub struct Call {
    /// The string that the agent receives, or why there is none.
    pub output: Result<String, String>,
    /// The writes that a read-only tool tried to send, with their paths.
    pub writes: Vec<(Method, String)>,
    /// The browser started the tool's `execute`.
    has_run: bool,
}

/// What `probe.js` says of a frame.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    url: Url,
    is_denied: bool,
    html: String,
    registrations: Vec<Noted>,
    tools: Vec<Value>,
}

#[derive(Deserialize)]
struct Noted {
    code: String,
    stack: String,
}

pub fn is_address(target: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| target.starts_with(scheme))
}

/// Each target is an address, or a folder or HTML file to serve on loopback.
pub fn visit(targets: &[String], options: &Options) -> Result<Visit, Error> {
    let pages: Vec<(Url, Option<Folder>)> = targets.iter().map(|target| locate(target)).collect::<Result<_, _>>()?;
    connection::catch_interrupts();
    let browser = options.cdp.is_none().then(|| Browser::start(options.browser, options.timeout)).transpose()?;
    let address = browser.as_ref().map(|browser| browser.address.as_str()).or(options.cdp).unwrap_or_default();
    let mut connection = Connection::open(address, options.timeout)?;
    let mut visit = Visit::default();
    for (target, (url, folder)) in targets.iter().zip(&pages) {
        read_page(&mut connection, url, folder.as_ref(), options, &mut visit)
            .map_err(|error| Error { message: format!("cannot check {target}: {}", error.message), ..error })?;
    }
    let is_unused = |name: &&String| visit.frames.iter().all(|frame| !frame.calls.contains_key(*name));
    for name in options.inputs.keys().filter(|_| options.runs_tools).filter(is_unused) {
        visit.had_tool_to_call = true;
        visit.remarks.push(format!("`[page.inputs]` names {}, which no page has", quote(name)));
    }
    Ok(visit)
}

fn locate(target: &str) -> Result<(Url, Option<Folder>), Error> {
    if is_address(target) {
        let url =
            Url::parse(target).map_err(|cause| Error::new(format!("{} is no address: {cause}", quote(target))))?;
        return Ok((url, None));
    }
    let help =
        || Some("name a folder, an HTML file, or an address that starts with `http://` or `https://`".to_owned());
    let path = crate::paths::real(Path::new(target))
        .map_err(|it| Error::unreadable(Path::new(target), it).with_help(help()))?;
    let (folder, url) = Folder::serve(&path)?;
    Ok((url, Some(folder)))
}

fn read_page(
    connection: &mut Connection,
    url: &Url,
    folder: Option<&Folder>,
    options: &Options,
    visit: &mut Visit,
) -> Result<(), Error> {
    let mut tab = Tab::open(connection, options, url)?;
    let mut snapshots = tab.snapshots()?;
    let first = visit.frames.len();
    for (context, snapshot) in &snapshots {
        if snapshot.is_denied {
            let frame = sources::without_secrets(&snapshot.url);
            tab.remarks
                .push(format!("the frame {frame} defines tools, but lacks `allow=\"tools\"`, so agents get none"));
        }
        let (sources, registrations) = sources::gather(&mut tab, context, snapshot, folder);
        visit.frames.push(Frame { html: snapshot.html.clone(), registrations, sources, calls: IndexMap::new() });
    }
    for plan in if options.runs_tools { calls::plan(&snapshots, options.inputs) } else { Vec::new() } {
        // A tool's request may come at any later time, so a tab that has been screened strictly stays so until it closes.
        if plan.is_named() && tab.traffic.screen == Screen::Strict {
            close(tab, visit);
            tab = Tab::open(connection, options, url)?;
            snapshots = tab.snapshots()?;
            tab.remarks.clear();
        }
        visit.had_tool_to_call |= plan.screen.is_some();
        let call = plan.run(&mut tab, &snapshots);
        visit.frames[first + plan.frame].calls.insert(plan.name, call);
    }
    close(tab, visit);
    connection::check_interrupt()
}

fn close(mut tab: Tab, visit: &mut Visit) {
    tab.close();
    visit.remarks.append(&mut tab.remarks);
    let late = &tab.traffic.blocked;
    visit.remarks.extend((!late.is_empty()).then(|| format!("after the last call, {}", calls::advice(late))));
}
