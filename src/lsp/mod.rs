//! The language server. The editor's buffers are overlays. An edit repeats only the work that read its file, and
//! anything that may have changed the disk starts afresh.

mod actions;
mod convert;
mod transport;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;

use gen_lsp_types as lsp;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::Error;
use crate::lint::Analysis;
use crate::model::Finding;
use crate::panics;
use crate::project::Overlays;
use convert::Uris;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Starting,
    Running,
    ShutDown,
}

type Analyse<'a> = &'a dyn Fn(&[PathBuf], &Overlays) -> Result<Analysis, Error>;

struct Server<'s> {
    stage: Stage,
    may_watch_files: bool,
    analyse: Analyse<'s>,
    buffers: Overlays,
    uris: Uris,
    /// The last run, unless it failed.
    checked: Option<(Analysis, Vec<Finding>)>,
    /// The disk or the set of buffers may have changed since.
    is_stale: bool,
    /// The buffers that have changed since.
    edited: BTreeSet<PathBuf>,
    /// The files that have diagnostics, or must be told that they have none.
    published: BTreeSet<PathBuf>,
    complaints: Vec<String>,
}

/// Serves until the client leaves. False if it said `exit` without `shutdown`.
pub fn serve(analyse: Analyse) -> Result<bool, Error> {
    let mut server = Server {
        stage: Stage::Starting,
        may_watch_files: false,
        analyse,
        buffers: Overlays::default(),
        uris: Uris::default(),
        checked: None,
        is_stale: false,
        edited: BTreeSet::new(),
        published: BTreeSet::new(),
        complaints: Vec::new(),
    };
    let messages = transport::listen();
    // Keystrokes that came during the last run are taken together.
    while let Ok(message) = messages.try_recv().or_else(|_| {
        server.refresh();
        messages.recv()
    }) {
        match message.map_err(|cause| Error::new(format!("the language client broke the protocol: {cause}")))? {
            Ok(Message::Notification(notice)) if notice.method == "exit" => return Ok(server.stage == Stage::ShutDown),
            Ok(Message::Notification(notice)) if server.stage == Stage::Running => server.note(&notice),
            Ok(Message::Request(request)) => send(server.answer(request)),
            Ok(_) => {}
            Err(cause) => _ = writeln!(io::stderr(), "a message was passed over: {cause}"),
        }
    }
    Ok(true)
}

fn send(message: impl Into<Message>) {
    // A client that has gone ends the loop at the next read.
    let _ = message.into().write(&mut io::stdout().lock());
}

fn notify<N: lsp::Notification>(params: N::Params) {
    send(Notification::new(N::METHOD.as_str().to_owned(), params));
}

/// Only the fields that are used are read, so that a client which leaves out another is still served.
fn field<T: DeserializeOwned>(params: &Value, key: &str) -> Option<T> {
    T::deserialize(&params[key]).ok()
}

fn introduction() -> lsp::InitializeResult {
    let sync = lsp::TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(lsp::TextDocumentSyncKind::Full),
        save: Some(lsp::Save::Bool(true)),
        ..Default::default()
    };
    let actions =
        lsp::CodeActionOptions { code_action_kinds: Some(vec![lsp::CodeActionKind::QuickFix]), ..Default::default() };
    let capabilities = lsp::ServerCapabilities {
        text_document_sync: Some(lsp::TextDocumentSync::Options(sync)),
        code_action_provider: Some(lsp::CodeActionProvider::CodeActionOptions(actions)),
        hover_provider: Some(lsp::HoverProvider::Bool(true)),
        ..Default::default()
    };
    let server =
        lsp::ServerInfo { name: "webmcp-lint".to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) };
    lsp::InitializeResult { capabilities, server_info: Some(server) }
}

fn watch_files() {
    let pattern = "**/{.gitignore,*.{toml,json,jsonc,js,mjs,cjs,jsx,ts,mts,cts,tsx,html,htm,vue,svelte,astro}}";
    let watcher = lsp::FileSystemWatcher { glob_pattern: lsp::GlobPattern::Pattern(pattern.to_owned()), kind: None };
    let registration = lsp::Registration {
        id: "files".to_owned(),
        method: "workspace/didChangeWatchedFiles".to_owned(),
        register_options: Some(json!(lsp::DidChangeWatchedFilesRegistrationOptions { watchers: vec![watcher] })),
    };
    let params = lsp::RegistrationParams { registrations: vec![registration] };
    send(Request::new(0.into(), "client/registerCapability".to_owned(), params));
}

impl Server<'_> {
    fn document(&mut self, params: &Value) -> Option<PathBuf> {
        self.uris.learn(&field::<lsp::TextDocumentIdentifier>(params, "textDocument")?.uri)
    }

    fn note(&mut self, Notification { method, params }: &Notification) {
        let path = self.document(params);
        let changed = params["contentChanges"].as_array().and_then(|changes| changes.last());
        match (method.as_str(), path, changed.unwrap_or(&params["textDocument"])["text"].as_str()) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(path), Some(text)) => {
                self.is_stale |= self.buffers.insert(path.clone(), text.to_owned()).is_none();
                self.edited.insert(path);
            }
            ("initialized", ..) if self.may_watch_files => watch_files(),
            ("textDocument/didClose", Some(path), _) => self.is_stale |= self.buffers.remove(&path).is_some(),
            ("textDocument/didSave" | "workspace/didChangeWatchedFiles", ..) => self.is_stale = true,
            _ => {}
        }
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        self.refresh();
        let refuse = |code: ErrorCode, why: &str| Response::new_err(id.clone(), code as i32, format!("{method} {why}"));
        let path = self.document(&params).filter(|path| self.buffers.contains_key(path));
        let open = self.checked.as_ref().zip(path);
        let result = match (self.stage, method.as_str()) {
            (Stage::Starting, "initialize") => {
                self.stage = Stage::Running;
                self.may_watch_files =
                    params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
                json!(introduction())
            }
            (Stage::Starting, _) => return refuse(ErrorCode::ServerNotInitialized, "came before initialize"),
            (Stage::ShutDown, _) => return refuse(ErrorCode::InvalidRequest, "came after shutdown"),
            (_, "shutdown") => {
                self.stage = Stage::ShutDown;
                Value::Null
            }
            (_, "textDocument/hover") => {
                let hover = |((analysis, _), path): (&(Analysis, _), PathBuf)| {
                    actions::hover(analysis, &path, field(&params, "position")?)
                };
                json!(open.and_then(hover))
            }
            (_, "textDocument/codeAction") => {
                json!(open.zip(field(&params, "range")).map(|(((analysis, findings), path), range)| {
                    actions::quick_fixes(analysis, findings, &self.uris, &path, range)
                }))
            }
            _ => return refuse(ErrorCode::MethodNotFound, "is not offered"),
        };
        Response::new_ok(id, result)
    }

    fn refresh(&mut self) {
        let (is_stale, edited) = (std::mem::take(&mut self.is_stale), std::mem::take(&mut self.edited));
        if !is_stale && edited.is_empty() {
            return;
        }
        let mut paths: Vec<PathBuf> = self.buffers.keys().cloned().collect();
        paths.sort();
        // Not every editor watches files.
        let earlier = self.checked.take().filter(|(analysis, _)| !is_stale && !analysis.project.is_outdated());
        let check = || {
            let analysis = match earlier {
                Some((mut analysis, _)) => {
                    analysis.edit(edited.iter().map(|path| (path.as_path(), self.buffers[path].as_str())));
                    analysis
                }
                None => (self.analyse)(&paths, &self.buffers)?,
            };
            Ok((analysis.check().findings, analysis))
        };
        let checked = panics::contain_run(check);
        let mut by_path: BTreeMap<_, Vec<lsp::Diagnostic>> =
            paths.iter().map(|path| (path.clone(), Vec::new())).collect();
        let errors =
            checked.as_ref().map_or_else(|error| vec![error.clone()], |(_, analysis)| analysis.project.errors());
        for (findings, analysis) in checked.iter() {
            for finding in findings {
                let path = analysis.project.file(finding.span.file).path.clone();
                by_path.entry(path).or_default().push(convert::diagnostic(&analysis.project, &self.uris, finding));
            }
        }
        for (path, diagnostic) in errors.iter().filter_map(convert::configuration_fault) {
            by_path.entry(path.to_owned()).or_default().push(diagnostic);
        }
        self.complain(&errors);
        self.publish(by_path);
        self.checked = checked.ok().map(|(findings, analysis)| (analysis, findings));
    }

    /// Each error is shown once, not at every keystroke.
    fn complain(&mut self, errors: &[Error]) {
        let complaints: Vec<String> =
            errors.iter().map(|it| format!("webmcp-lint cannot check: {}", it.message)).collect();
        for message in complaints.iter().filter(|it| !self.complaints.contains(it)) {
            notify::<lsp::ShowMessageNotification>(lsp::ShowMessageParams {
                kind: lsp::MessageType::Error,
                message: message.clone(),
            });
        }
        self.complaints = complaints;
    }

    fn publish(&mut self, mut by_path: BTreeMap<PathBuf, Vec<lsp::Diagnostic>>) {
        let earlier = std::mem::replace(&mut self.published, by_path.keys().cloned().collect());
        earlier.into_iter().for_each(|path| _ = by_path.entry(path).or_default());
        for (path, diagnostics) in by_path {
            let params = lsp::PublishDiagnosticsParams { uri: self.uris.of(&path), version: None, diagnostics };
            notify::<lsp::PublishDiagnosticsNotification>(params);
        }
    }
}
