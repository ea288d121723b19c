//! `--run`: puts a tab, and every pop-up and worker that it starts, behind a [`Screen`].

use serde_json::{Value, json};
use url::Url;

use super::Options;
use super::connection::Connection;
use super::screen::{Blocked, Request, SOCKET, Screen};
use super::tab::text;
use crate::error::Error;

const SOCKETS: &str = include_str!("sockets.js");

pub struct Traffic<'t> {
    options: &'t Options<'t>,
    page: Url,
    pub screen: Screen,
    pub blocked: Vec<Blocked>,
    /// The pop-ups and the shared and service workers that the page started.
    pub offspring: Vec<Offspring>,
}

pub struct Offspring {
    pub target: String,
    pub session: String,
}

impl<'t> Traffic<'t> {
    pub fn new(options: &'t Options, page: &Url) -> Self {
        Self { options, page: page.clone(), screen: Screen::Open, blocked: Vec::new(), offspring: Vec::new() }
    }

    /// Has the requests and socket messages of one target sent here first.
    pub fn intercept(&self, connection: &mut Connection, session: &str) -> Result<(), Error> {
        let commands = [
            ("Runtime.enable", json!({})),
            ("Page.enable", json!({})),
            ("Runtime.addBinding", json!({ "name": "webmcpLintMessage" })),
            ("Page.addScriptToEvaluateOnNewDocument", json!({ "source": SOCKETS })),
            ("Runtime.evaluate", json!({ "expression": SOCKETS })),
            ("Target.setAutoAttach", json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true })),
        ];
        // A target refuses the commands that are not for its kind.
        commands.into_iter().try_for_each(|(method, params)| connection.send(session, method, params).map(drop))?;
        // The whole browser is screened, unless it is the user's own, whose other tabs are left alone.
        connection.send(if self.options.cdp.is_some() { session } else { "" }, "Fetch.enable", json!({})).map(drop)
    }

    fn allows(&mut self, request: &Request) -> bool {
        let blocked = self.screen.block(request, &self.page, self.options.allowed_requests);
        self.blocked.extend(blocked.clone().filter(|it| !self.blocked.contains(it)));
        blocked.is_none()
    }

    /// The command that answers `Fetch.requestPaused`.
    pub fn decide_request(&mut self, paused: &Value) -> (&'static str, Value) {
        let (id, sent) = (&paused["requestId"], &paused["request"]);
        let headers = || sent["headers"].as_object().into_iter().flatten();
        let header = |name: &str| headers().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, it)| text(it));
        // A request to another origin may first be seen as its preflight.
        let preflight = header("Access-Control-Request-Method").filter(|_| sent["method"] == "OPTIONS");
        if preflight == Some("POST") && self.screen == Screen::Strict {
            // Only the body tells a query from a write, so the preflight is granted here and the POST is judged.
            let granted = [
                ("Access-Control-Allow-Origin", header("Origin").unwrap_or("*")),
                ("Access-Control-Allow-Headers", header("Access-Control-Request-Headers").unwrap_or("*")),
                ("Access-Control-Allow-Credentials", "true"),
                ("Access-Control-Max-Age", "0"),
            ];
            let granted = granted.map(|(name, value)| json!({ "name": name, "value": value }));
            return (
                "Fetch.fulfillRequest",
                json!({ "requestId": id, "responseCode": 204, "responseHeaders": granted }),
            );
        }
        let request = Request {
            method: preflight.unwrap_or(text(&sent["method"])),
            url: Url::parse(text(&sent["url"])).unwrap_or_else(|_| self.page.clone()),
            body: sent["postData"].as_str(),
            is_overridden: headers()
                .any(|(key, _)| key.to_lowercase().starts_with("x-") && key.to_lowercase().contains("method")),
        };
        // Any other reason would put an error page in the place of a form's page.
        let refusal = ("Fetch.failRequest", json!({ "requestId": id, "errorReason": "Aborted" }));
        if self.allows(&request) { ("Fetch.continueRequest", json!({ "requestId": id })) } else { refusal }
    }

    /// The command that answers a message that `sockets.js` holds.
    pub fn decide_message(&mut self, called: &Value) -> (&'static str, Value) {
        let message: Value = serde_json::from_str(text(&called["payload"])).unwrap_or_default();
        let request = |url| Request { method: SOCKET, url, body: message["text"].as_str(), is_overridden: false };
        let is_allowed = Url::parse(text(&message["url"])).is_ok_and(|url| self.allows(&request(url)));
        let expression = format!("globalThis[Symbol.for('webmcp-lint.decide')]({is_allowed})");
        ("Runtime.evaluate", json!({ "expression": expression, "contextId": called["executionContextId"] }))
    }
}
