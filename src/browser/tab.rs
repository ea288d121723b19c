//! One tab with its frames: loading it, waiting for it to settle, and talking to the probe in each frame.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::connection::{Connection, POLL};
use super::screen::Screen;
use super::sources::without_secrets;
use super::traffic::{Offspring, Traffic};
use super::{Options, Snapshot};
use crate::error::Error;

/// A page that polls or streams never goes quiet.
const LONGEST_UNREST: Duration = Duration::from_secs(10);
/// For the requests that a page starts without waiting for them.
pub const AFTERMATH: Duration = Duration::from_millis(200);

/// Where one frame's own scripts run.
#[derive(Clone)]
pub struct Context {
    pub session: String,
    pub frame: String,
    id: u64,
}

pub struct Tab<'t> {
    connection: &'t mut Connection,
    pub options: &'t Options<'t>,
    pub remarks: Vec<String>,
    pub traffic: Traffic<'t>,
    /// The sessions of its frames. Those of pop-ups and workers are only screened.
    frame_sessions: Vec<String>,
    /// Of the documents that it has shown.
    origins: Vec<url::Origin>,
    /// Also the id of its main frame.
    target: String,
    session: String,
    contexts: Vec<Context>,
    /// The requests that may still bring tools, by id: the address, and whether it is code.
    pending: FxHashMap<String, (String, bool)>,
    status: u64,
    is_parsed: bool,
    is_closed: bool,
    last_activity: Instant,
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl<'t> Tab<'t> {
    /// Loads a page, and waits for it to settle.
    pub fn open(connection: &'t mut Connection, options: &'t Options, url: &Url) -> Result<Self, Error> {
        let mut tab = Self {
            connection,
            options,
            remarks: Vec::new(),
            traffic: Traffic::new(options, url),
            frame_sessions: Vec::new(),
            origins: vec![url.origin()],
            target: String::new(),
            session: String::new(),
            contexts: Vec::new(),
            pending: FxHashMap::default(),
            status: 0,
            is_parsed: false,
            is_closed: false,
            last_activity: Instant::now(),
        };
        tab.target = text(&tab.ask("", "Target.createTarget", json!({ "url": "about:blank" }))?["targetId"]).to_owned();
        let attached = tab.ask("", "Target.attachToTarget", json!({ "targetId": tab.target, "flatten": true }))?;
        tab.session = text(&attached["sessionId"]).to_owned();
        tab.watch(&tab.session.clone())?;
        if options.runs_tools {
            // Pop-ups and shared workers are children of the browser, not of the tab.
            tab.ask(
                "",
                "Target.setAutoAttach",
                json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true }),
            )?;
        }
        tab.load(url)?;
        Ok(tab)
    }

    /// A frame of another site is a target of its own, and is held back until this is done for it too.
    fn watch(&mut self, session: &str) -> Result<(), Error> {
        let domains = ["Page.enable", "Runtime.enable", "Network.enable", "WebMCP.enable"].map(|it| (it, json!({})));
        let set_up = [
            ("Page.addScriptToEvaluateOnNewDocument", json!({ "source": include_str!("probe.js") })),
            // A service worker's own requests could not be blocked.
            ("Network.setBypassServiceWorker", json!({ "bypass": true })),
            ("Target.setAutoAttach", json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true })),
        ];
        for (method, params) in domains.into_iter().chain(set_up) {
            self.connection.send(session, method, params)?;
        }
        self.frame_sessions.push(session.to_owned());
        if self.options.runs_tools { self.traffic.intercept(self.connection, session) } else { Ok(()) }
    }

    /// A new target waits until it is watched. `parent` is empty for a child of the browser itself.
    fn attach(&mut self, parent: &str, attached: &Value) -> Result<(), Error> {
        let (session, info) = (text(&attached["sessionId"]), &attached["targetInfo"]);
        let target = text(&info["targetId"]);
        if parent.is_empty() && (self.session.is_empty() || session == self.session) {
            return Ok(());
        }
        let is_own_target = |id: &Value| *id == self.target || self.traffic.offspring.iter().any(|it| *id == it.target);
        let is_own = match text(&info["type"]) {
            _ if !parent.is_empty() => true,
            "page" => is_own_target(&info["openerId"]),
            _ if self.options.cdp.is_none() => text(&info["type"]).ends_with("worker"),
            kind => {
                kind.ends_with("worker")
                    && Url::parse(text(&info["url"])).is_ok_and(|it| self.origins.contains(&it.origin()))
            }
        };
        if info["type"] == "iframe" && self.frame_sessions.iter().any(|it| it == parent) {
            self.watch(session)?;
        } else if is_own && self.options.runs_tools {
            self.traffic.intercept(self.connection, session)?;
        }
        // A worker that ran before belongs to the user's other tabs too.
        if is_own && parent.is_empty() && (attached["waitingForDebugger"] == true || info["type"] == "page") {
            self.traffic.offspring.push(Offspring { target: target.to_owned(), session: session.to_owned() });
        }
        self.connection.send(session, "Runtime.runIfWaitingForDebugger", json!({})).map(drop)
    }

    fn load(&mut self, url: &Url) -> Result<(), Error> {
        let (session, deadline) = (self.session.clone(), Instant::now() + self.options.timeout);
        let failed = |cause: &str| Error::new(cause).with_help(Some("check that it opens in a browser".to_owned()));
        // Answered only after the commands of `watch`.
        self.ask(&session, "Page.getFrameTree", json!({}))?;
        self.is_parsed = false;
        let navigated = self.ask(&session, "Page.navigate", json!({ "url": url.as_str() }))?;
        while !self.is_parsed && navigated["errorText"].is_null() {
            if Instant::now() > deadline {
                return Err(self.timed_out("it did not load", self.options.timeout));
            }
            self.listen(POLL)?;
        }
        match navigated["errorText"].as_str() {
            _ if self.status >= 400 => Err(failed(&format!("the server answered with status {}", self.status))),
            Some(cause) => Err(failed(&format!("it did not load ({cause})"))),
            None => self.settle(),
        }
    }

    fn settle(&mut self) -> Result<(), Error> {
        self.last_activity = Instant::now();
        let deadline = self.last_activity + self.options.quiet_for + LONGEST_UNREST.min(self.options.timeout);
        while !self.pending.is_empty() || self.last_activity.elapsed() < self.options.quiet_for {
            if Instant::now() > deadline {
                self.remarks.push("the page never went quiet, so tools that come later were not checked".to_owned());
                break;
            }
            self.listen(POLL)?;
        }
        Ok(())
    }

    pub fn snapshots(&mut self) -> Result<Vec<(Context, Snapshot)>, Error> {
        let mut snapshots = Vec::new();
        for context in self.contexts.clone() {
            let is_main = context.frame == self.target;
            match self.probe::<Option<Snapshot>>(&context, "snapshot()", self.options.timeout) {
                Ok(Some(snapshot)) if snapshot.url.scheme() != "chrome-error" => snapshots.push((context, snapshot)),
                Ok(_) if is_main => {
                    let help = "use a Chrome or Chromium that has WebMCP, started with `--enable-features=WebMCP`, \
                                and an address with `https` or on `localhost`";
                    return Err(Error::new("the page has no `document.modelContext`").with_help(Some(help.to_owned())));
                }
                Ok(_) => {}
                Err(error) if is_main => return Err(error),
                Err(error) => self.remarks.push(format!("a frame was not checked: {}", error.message)),
            }
        }
        let has_main = snapshots.iter().any(|(context, _)| context.frame == self.target);
        snapshots.sort_by_cached_key(|(context, it)| (context.frame != self.target, it.url.to_string()));
        if has_main { Ok(snapshots) } else { Err(Error::new("the page went away before it was read")) }
    }

    /// Calls a function of `probe.js`.
    pub fn probe<T: DeserializeOwned>(&mut self, context: &Context, call: &str, limit: Duration) -> Result<T, Error> {
        let expression = format!("window[Symbol.for('webmcp-lint')]?.{call}");
        let params = json!({ "expression": expression, "contextId": context.id, "awaitPromise": true });
        let reply = self.ask_within(&context.session, "Runtime.evaluate", params, limit)?;
        if let Some(details) = reply.get("exceptionDetails") {
            return Err(Error::new(text(&details["exception"]["description"]).lines().next().unwrap_or("it failed")));
        }
        serde_json::from_str(reply["result"]["value"].as_str().unwrap_or("null"))
            .map_err(|it| Error::new(it.to_string()))
    }

    pub fn ask(&mut self, session: &str, method: &str, params: Value) -> Result<Value, Error> {
        self.ask_within(session, method, params, self.options.timeout)
    }

    fn ask_within(&mut self, session: &str, method: &str, params: Value, limit: Duration) -> Result<Value, Error> {
        let (id, deadline) = (self.connection.send(session, method, params)?, Instant::now() + limit);
        while let Some(mut message) = self.connection.receive(deadline)? {
            match message["error"]["message"].as_str() {
                _ if message["id"] != id => self.handle(&message)?,
                Some(cause) => return Err(Error::new(cause)),
                None => return Ok(message["result"].take()),
            }
        }
        Err(self.timed_out("there was no answer", limit))
    }

    fn timed_out(&self, what: &str, limit: Duration) -> Error {
        let help = "check that it opens in a browser, or raise `--timeout`";
        Error::new(format!("{what} within {} s", limit.as_secs_f32())).with_help(Some(help.to_owned()))
    }

    pub fn listen(&mut self, time: Duration) -> Result<(), Error> {
        let deadline = Instant::now() + time;
        while let Some(message) = self.connection.receive(deadline)? {
            self.handle(&message)?;
        }
        Ok(())
    }

    fn handle(&mut self, event: &Value) -> Result<(), Error> {
        let (session, params) = (text(&event["sessionId"]), &event["params"]);
        match text(&event["method"]) {
            "Target.attachedToTarget" => self.attach(session, params)?,
            // A service worker that was stopped starts afresh, and waits again.
            "Inspector.targetReloadedAfterCrash" if self.options.runs_tools => {
                self.traffic.intercept(self.connection, session)?;
                self.connection.send(session, "Runtime.runIfWaitingForDebugger", json!({}))?;
            }
            kind @ ("Fetch.requestPaused" | "Runtime.bindingCalled") => {
                let decide =
                    if kind == "Fetch.requestPaused" { Traffic::decide_request } else { Traffic::decide_message };
                let (command, answer) = decide(&mut self.traffic, params);
                self.connection.send(session, command, answer)?;
            }
            "Page.javascriptDialogOpening" => {
                self.connection.send(session, "Page.handleJavaScriptDialog", json!({ "accept": false }))?;
            }
            _ if !session.is_empty() && !self.frame_sessions.iter().any(|it| it == session) => {}
            "Target.detachedFromTarget" => self.contexts.retain(|it| params["sessionId"] != it.session),
            "Runtime.executionContextCreated" if params["context"]["auxData"]["isDefault"] == true => {
                let (frame, id) = (text(&params["context"]["auxData"]["frameId"]), params["context"]["id"].as_u64());
                self.origins.extend(Url::parse(text(&params["context"]["origin"])).map(|url| url.origin()));
                self.contexts.retain(|it| it.frame != frame);
                self.contexts.extend(id.map(|id| Context { session: session.to_owned(), frame: frame.to_owned(), id }));
            }
            "Runtime.executionContextDestroyed" => {
                self.contexts.retain(|it| it.session != session || params["executionContextId"] != it.id)
            }
            "Runtime.executionContextsCleared" => self.contexts.retain(|it| it.session != session),
            "Page.domContentEventFired" => self.is_parsed |= session == self.session,
            "WebMCP.toolsAdded" | "Page.loadEventFired" => self.last_activity = Instant::now(),

            method => self.track_request(method, params),
        }
        Ok(())
    }

    fn track_request(&mut self, event: &str, params: &Value) {
        let (id, kind) = (text(&params["requestId"]), text(&params["type"]));
        let status = params["response"]["status"].as_u64().unwrap_or_default();
        let has_failed = match event {
            // The end of a worker's script is told only to the worker.
            "Network.requestWillBeSent" if params["loaderId"] == "" => return,
            "Network.requestWillBeSent" if matches!(kind, "Document" | "Script" | "Fetch" | "XHR") => {
                let url = Url::parse(text(&params["request"]["url"])).map(|url| without_secrets(&url));
                self.pending.insert(id.to_owned(), (url.unwrap_or_default(), matches!(kind, "Document" | "Script")));
                return;
            }
            "Network.responseReceived" if kind == "Document" && params["frameId"] == self.target => {
                self.status = status;
                false
            }
            "Network.responseReceived" if kind == "Script" && status < 400 => return,
            "Network.responseReceived" => status >= 400,
            "Network.loadingFinished" => false,
            "Network.loadingFailed" => params["canceled"] != true,
            _ => return,
        };
        if let Some((url, is_code)) = self.pending.remove(id) {
            self.last_activity = Instant::now();
            self.remarks.extend((has_failed && is_code).then(|| format!("{url} did not load, so it was not checked")));
        }
    }

    /// Also closes the pop-ups and workers that the page started.
    pub fn close(&mut self) {
        const LIMIT: Duration = Duration::from_secs(2);
        if std::mem::replace(&mut self.is_closed, true) {
            return;
        }
        let is_screened = self.traffic.screen != Screen::Open;
        let mut targets = vec![Offspring { target: self.target.clone(), session: self.session.clone() }];
        targets.append(&mut self.traffic.offspring);
        // A page may save what a tool changed as it is left, so it is left while writes are still blocked.
        for Offspring { session, .. } in targets.iter().filter(|_| is_screened) {
            let _ = self.ask_within(session, "Page.navigate", json!({ "url": "about:blank" }), LIMIT);
        }
        let _ = is_screened.then(|| self.listen(AFTERMATH));
        targets.append(&mut self.traffic.offspring);
        for Offspring { target, .. } in targets {
            let _ = self.ask_within("", "Target.closeTarget", json!({ "targetId": target }), LIMIT);
        }
        let _ = is_screened.then(|| self.listen(AFTERMATH));
        if self.options.runs_tools {
            let stop = json!({ "autoAttach": false, "waitForDebuggerOnStart": false, "flatten": true });
            let _ = self.ask_within("", "Target.setAutoAttach", stop, LIMIT);
        }
    }
}

impl Drop for Tab<'_> {
    fn drop(&mut self) {
        self.close();
    }
}
