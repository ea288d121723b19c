//! The language server. The editor's buffers are overlays. An edit repeats only the work that read its file, and
//! anything that may have changed the disk starts afresh.

mod actions;
mod convert;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::error::Error;
use crate::lint::Analysis;
use crate::model::Finding;
use crate::panics;
use crate::project::Overlays;
use convert::Uris;

const ERROR_MESSAGE: u8 = 1;

type Analyse<'a> = &'a dyn Fn(&[PathBuf], &Overlays) -> Result<Analysis, Error>;

struct Server<'s> {
    connection: Connection,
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
    published: Vec<String>,
    complaints: Vec<String>,
}

pub fn serve(analyse: Analyse) -> Result<(), Error> {
    let (connection, threads) = Connection::stdio();
    let broken = |cause: &dyn std::fmt::Display| Error::new(format!("the language client broke the protocol: {cause}"));
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "hoverProvider": true,
    });
    let client = connection.initialize(capabilities).map_err(|cause| broken(&cause))?;
    let mut server = Server {
        connection,
        analyse,
        buffers: Overlays::default(),
        uris: Uris::default(),
        checked: None,
        is_stale: false,
        edited: BTreeSet::new(),
        published: Vec::new(),
        complaints: Vec::new(),
    };
    if client["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
        server.watch_files();
    }
    server.run().map_err(|cause| broken(&cause))?;
    drop(server);
    threads.join().map_err(|cause| broken(&cause))
}

impl Server<'_> {
    fn run(&mut self) -> Result<(), lsp_server::ProtocolError> {
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => break,
                Message::Request(request) => self.answer(request),
                Message::Notification(notice) => self.note(&notice),
                Message::Response(_) => {}
            }
            // Keystrokes that came during the last run are taken together.
            if self.connection.receiver.is_empty() {
                self.refresh();
            }
        }
        Ok(())
    }

    fn send(&self, message: impl Into<Message>) {
        // A client that has gone ends the loop at the next read.
        let _ = self.connection.sender.send(message.into());
    }

    fn watch_files(&self) {
        let pattern = "**/{.gitignore,*.{toml,json,jsonc,js,mjs,cjs,jsx,ts,mts,cts,tsx,html,htm,vue,svelte,astro}}";
        let options = json!({ "watchers": [{ "globPattern": pattern }] });
        let registration =
            json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": options });
        self.send(Request::new(
            0.into(),
            "client/registerCapability".to_owned(),
            json!({ "registrations": [registration] }),
        ));
    }

    fn note(&mut self, Notification { method, params }: &Notification) {
        let path = params["textDocument"]["uri"].as_str().and_then(|uri| self.uris.learn(uri));
        let changed = params["contentChanges"].as_array().and_then(|changes| changes.last());
        match (method.as_str(), path, changed.unwrap_or(&params["textDocument"])["text"].as_str()) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(path), Some(text)) => {
                self.is_stale |= self.buffers.insert(path.clone(), text.to_owned()).is_none();
                self.edited.insert(path);
            }
            ("textDocument/didClose", Some(path), _) => self.is_stale |= self.buffers.remove(&path).is_some(),
            ("textDocument/didSave" | "workspace/didChangeWatchedFiles", ..) => self.is_stale = true,
            _ => {}
        }
    }

    fn answer(&mut self, Request { id, method, params }: Request) {
        self.refresh();
        let path = params["textDocument"]["uri"].as_str().and_then(|uri| self.uris.learn(uri));
        let open = self.checked.as_ref().zip(path.filter(|path| self.buffers.contains_key(path)));
        let result = match method.as_str() {
            "textDocument/hover" => {
                open.and_then(|((analysis, _), path)| actions::hover(analysis, &path, &params["position"]))
            }
            "textDocument/codeAction" => open.map(|((analysis, findings), path)| {
                actions::quick_fixes(analysis, findings, &self.uris, &path, &params["range"])
            }),
            _ => {
                return self.send(Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("{method} is not offered"),
                ));
            }
        };
        self.send(Response::new_ok(id, result));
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
        let mut by_uri: BTreeMap<String, Vec<Value>> =
            paths.iter().map(|path| (self.uris.of(path), Vec::new())).collect();
        let errors =
            checked.as_ref().map_or_else(|error| vec![error.clone()], |(_, analysis)| analysis.project.errors());
        for (findings, analysis) in checked.iter() {
            for finding in findings {
                let uri = self.uris.of(&analysis.project.file(finding.span.file).path);
                by_uri.entry(uri).or_default().push(convert::diagnostic(&analysis.project, &self.uris, finding));
            }
        }
        for (path, diagnostic) in errors.iter().filter_map(convert::configuration_fault) {
            by_uri.entry(self.uris.of(path)).or_default().push(diagnostic);
        }
        self.complain(&errors);
        self.publish(by_uri);
        self.checked = checked.ok().map(|(findings, analysis)| (analysis, findings));
    }

    /// Each error is shown once, not at every keystroke.
    fn complain(&mut self, errors: &[Error]) {
        let complaints: Vec<String> =
            errors.iter().map(|it| format!("webmcp-lint cannot check: {}", it.message)).collect();
        for message in complaints.iter().filter(|it| !self.complaints.contains(it)) {
            self.send(Notification::new(
                "window/showMessage".to_owned(),
                json!({ "type": ERROR_MESSAGE, "message": message }),
            ));
        }
        self.complaints = complaints;
    }

    fn publish(&mut self, mut by_uri: BTreeMap<String, Vec<Value>>) {
        let earlier = std::mem::replace(&mut self.published, by_uri.keys().cloned().collect());
        earlier.into_iter().for_each(|uri| _ = by_uri.entry(uri).or_default());
        for (uri, diagnostics) in by_uri {
            let params = json!({ "uri": uri, "diagnostics": diagnostics });
            self.send(Notification::new("textDocument/publishDiagnostics".to_owned(), params));
        }
    }
}
