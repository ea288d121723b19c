//! `webmcp-lint page`, with a real browser and pages on loopback.

mod common;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use common::{Run, Site, description_of, left_out, list, rules_of, script, text};
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};
use tungstenite::WebSocket;
use tungstenite::protocol::Role;

/// Nothing when there is no browser.
fn page(site: &Site, args: &[&str]) -> Option<Run> {
    let run = site.run(&[&["page", "--wait", "1", "--format", "json"], args].concat());
    if ["no Chrome or Chromium was found", "has no `document.modelContext`"].iter().any(|it| run.stderr.contains(it)) {
        left_out("a test of `page`, which needs Chrome or Chromium");
        return None;
    }
    Some(run)
}

/// Serves the same body for every path but `/`, and notes each request.
fn serve(html: String, body: String) -> (u16, Arc<Mutex<Vec<String>>>) {
    let server = Server::http("127.0.0.1:0").expect("a port");
    let (port, seen) = (server.server_addr().to_ip().expect("an address").port(), Arc::new(Mutex::new(Vec::new())));
    let log = seen.clone();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            log.lock().expect("a lock").push(format!("{} {}", request.method(), request.url()));
            let header = |name: &str, value: &str| Header::from_bytes(name, value).expect("a header");
            if let Some(key) = request.headers().iter().find(|it| it.field.equiv("sec-websocket-key")) {
                let accept = tungstenite::handshake::derive_accept_key(key.value.as_bytes());
                let stream = request
                    .upgrade("websocket", Response::empty(101).with_header(header("sec-websocket-accept", &accept)));
                let (mut socket, log) = (WebSocket::from_raw_socket(stream, Role::Server, None), log.clone());
                std::thread::spawn(move || {
                    while let Ok(message) = socket.read() {
                        log.lock().expect("a lock").extend((!message.is_close()).then(|| format!("WS {message}")));
                    }
                });
                continue;
            }
            let status = if request.url() == "/gone" { 404 } else { 200 };
            let kind = if request.url().ends_with(".js") { "text/javascript" } else { "text/html" };
            let response =
                Response::from_string(if request.url() == "/" { &html } else { &body }).with_status_code(status);
            let response = response.with_header(header("content-type", kind));
            let _ = request.respond(response.with_header(header("access-control-allow-origin", "*")));
        }
    });
    (port, seen)
}

/// A user's own browser, for `--cdp`.
struct RunningBrowser {
    address: String,
    process: Child,
    _profile: Site,
}

impl RunningBrowser {
    fn start() -> Option<Self> {
        const FLAGS: &str = "--headless --enable-features=WebMCP --remote-debugging-port=0 --disable-popup-blocking \
            --no-first-run --disable-background-networking --disable-component-update --disable-sync";
        let Some(program) = ["google-chrome", "chromium"].iter().find_map(|name| which::which(name).ok()) else {
            left_out("a test of `page --cdp`, which needs Chrome or Chromium on PATH");
            return None;
        };
        let (profile, mut command) = (Site::of(""), Command::new(program));
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().expect("a folder")) == 0 {
            command.arg("--no-sandbox");
        }
        command.args(FLAGS.split_whitespace()).arg(format!("--user-data-dir={}", profile.path().display()));
        let mut process = command.stderr(Stdio::piped()).spawn().expect("the browser starts");
        let lines = BufReader::new(process.stderr.take().expect("a pipe")).lines();
        let address =
            lines.map_while(Result::ok).find_map(|it| Some(it.strip_prefix("DevTools listening on ")?.to_owned()));
        Some(Self { address: address.expect("the browser listens"), process, _profile: profile })
    }
}

impl Drop for RunningBrowser {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn module(code: &str) -> String {
    format!("<script type=module>\n{code}</script>")
}

fn finding<'r>(report: &'r Value, rule: &str) -> &'r Value {
    list(&report["findings"]).iter().find(|it| it["rule"] == rule).unwrap_or_else(|| panic!("no {rule}: {report:#}"))
}

fn place(finding: &Value) -> String {
    format!("{}:{}", text(&finding["location"]["path"]), finding["location"]["line"])
}

#[test]
fn late_refused_and_form_tools_are_checked_in_the_served_source() {
    let site = Site::of(
        "--- site/index.html\n<script type=module src=tools.js></script>\n\
         <form toolname=find_loaf tooldescription='Opens a loaf.'>\n<input name=flour><button>Go</button></form>\n\
         --- site/tools.js\nconst { text } = await (await fetch('data.json')).json();\n\
         const add = (tool, options) => document.modelContext.registerTool(tool, options).catch(() => {});\n\
         setTimeout(() => add({ name: 'open_menu',\n  description: text, execute() {} }), 300);\n\
         add({ name: 'open_map', description: 'Opens <b>{{ a }}</script>', execute() {} },\n  { exposedTo: ['http://partner.example'] });\n\
         const old = new AbortController();\n\
         await add({ name: 'gone', description: 'Opens it.', execute() {} }, old);\nold.abort();\n",
    );
    site.write("site/data.json", json!({ "text": "Opens it. ".repeat(60) }).to_string());
    let Some(run) = page(&site, &["site", "site/index.html"]) else { return };
    let report = run.json();
    assert_eq!(
        (run.status, &report["summary"]["tools"], list(&report["findings"]).len()),
        (1, &json!(3), 3),
        "{report:#}"
    );
    assert_eq!(place(finding(&report, "long-description")), "site/tools.js:4");
    assert_eq!(place(finding(&report, "insecure-origin")), "site/tools.js:6");
    assert_eq!(place(finding(&report, "undescribed-param")), "site/index.html:3");

    let listed = page(&site, &["site", "--list"]).expect("a browser").json();
    let map = list(&listed["tools"]).iter().find(|tool| tool["name"] == "open_map").expect("the refused tool");
    assert_eq!(
        json!([map["source"], map["refused"], map["description"]]),
        json!(["page", true, "Opens <b>{{ a }}</script>"])
    );
}

#[test]
fn frames_of_other_sites_and_source_maps_are_followed() {
    let (port, _) = serve(module(&script("name: 'get_the_hours_of_the_bakery_next_door',")), String::new());
    let original = format!("// The source.\n{}", script(&description_of(501)));
    let map = json!({ "version": 3, "sources": ["src/hours.ts"], "sourcesContent": [original], "mappings": "AACA" });
    let site = Site::new([
        (
            "index.html",
            format!(
                "<script type=module src=a.js></script><iframe allow=tools src='http://localhost:{port}/'></iframe>"
            ),
        ),
        (
            "a.js",
            format!("{}\n//# sourceMappingURL=a.js.map", original.replace("// The source.", "").replace('\n', "")),
        ),
        ("a.js.map", map.to_string()),
    ]);
    let Some(run) = page(&site, &["."]) else { return };
    let report = run.json();
    assert_eq!(place(finding(&report, "long-description")), "src/hours.ts:7");
    assert_eq!(place(finding(&report, "long-name")), format!("http://localhost:{port}:7"));
}

#[test]
fn only_run_calls_tools_and_only_the_safe_or_named_ones() {
    let tool = |name: &str, fields: &str| script(&format!("name: '{name}', {fields}"));
    let write = "description: 'Opens it.', annotations: { readOnlyHint: false },";
    let needs = |rest: &str| {
        format!(
            "inputSchema: {{ type: 'object', required: ['q'], properties: {{ q: {{ type: 'string', description: 'A day.', {rest} }} }} }},"
        )
    };
    let tools = [
        tool(
            "get_menu",
            &format!("{} execute: async ({{ q }}) => (await fetch('/menu/' + q)).text(),", needs("enum: ['rye']")),
        ),
        tool("get_day", &format!("{} execute: () => fetch('/day'),", needs(""))),
        tool("get_cart", "execute() { fetch('/cart', { method: 'DELETE' }); return 'ok'; },"),
        tool("get_error", "execute() { throw new Error('no'); },"),
        tool("get_never", "execute: () => new Promise(() => {}),"),
        tool(
            "get_risky",
            "annotations: { readOnlyHint: true, consequentialHint: true }, execute: () => fetch('/risky'),",
        ),
        tool("open_till", &format!("{write} execute: () => fetch('/till'),")),
        tool("open_door", &format!("{write} execute: ({{ id }}) => fetch('/door/' + id, {{ method: 'PUT' }}),")),
    ];
    let (port, seen) = serve(module(&tools.concat()), "é".repeat(1501));
    let (url, site) =
        (format!("http://127.0.0.1:{port}/"), Site::of("--- webmcp-lint.toml\n[page.inputs]\nopen_door = { id = 7 }"));
    let calls = || {
        seen.lock()
            .expect("a lock")
            .iter()
            .filter(|it| !["GET /", "GET /favicon.ico"].contains(&it.as_str()))
            .cloned()
            .collect::<Vec<_>>()
    };

    let Some(quiet) = page(&site, &[&url]) else { return };
    assert!(
        !rules_of(&quiet.json()).contains("long-output") && quiet.stderr.contains("unmeasured") && calls().is_empty()
    );

    let run = page(&site, &[&url, "--run"]).expect("a browser");
    let report = run.json();
    assert_eq!(calls(), ["GET /menu/rye", "PUT /door/7"]);
    assert!(text(&finding(&report, "long-output")["message"]).contains("`get_menu` is 1,501 characters"));
    assert_eq!(finding(&report, "false-read-only-hint")["tool"], "get_cart");
    assert_eq!((run.status, &report["summary"]["unmeasured"]), (1, &json!(6)));
    for name in ["get_day", "get_cart", "get_error", "get_never", "get_risky", "open_till"] {
        assert!(run.stderr.contains(&format!("`{name}` is unmeasured")), "{}", run.stderr);
    }
}

#[test]
#[cfg(unix)]
fn a_page_that_does_not_load_is_status_2_and_leaves_no_profile() {
    let (port, _) = serve(String::new(), "Not here".to_owned());
    let site = Site::of("--- tmp/keep\n");

    let mut command = site.command(&["page", &format!("http://127.0.0.1:{port}/gone")]);
    let run: Run = command.env("TMPDIR", site.path().join("tmp")).output().expect("the binary runs").into();
    if run.stderr.contains("no Chrome or Chromium was found") {
        return left_out("a test of `page`, which needs Chrome or Chromium");
    }
    assert!(run.status == 2 && run.stderr.contains("status 404"), "{}", run.stderr);
    assert_eq!(site.path().join("tmp").read_dir().expect("a folder").count(), 1);
}

#[test]
fn no_browser_and_no_page_are_status_2_with_advice() {
    let site = Site::of("--- index.html\n--- empty/a.txt\n");
    for (args, advice) in [
        ([".", "--browser=./none"], "--cdp"),
        (["empty", "--run"], "index.html"),
        (["shop.example", "--run"], "https://"),
    ] {
        let run = site.run(&[&["page"], &args[..]].concat());
        assert!(run.status == 2 && run.stderr.contains(advice), "{}", run.stderr);
    }
}

#[test]
fn a_write_is_blocked_whatever_way_it_takes() {
    let worker = "const worker = new SharedWorker(URL.createObjectURL(new Blob([`onconnect = ({ ports: [port] }) => { \
        port.onmessage = () => fetch('${origin}/a', { method: 'PUT' }).finally(() => port.postMessage(1)); };`])));\n";
    let bodies = [
        "new Promise((done) => { worker.port.onmessage = done; worker.port.postMessage(1); })",
        "fetch(`http://localhost:${location.port}/b`, { method: 'PATCH' })",
        "addEventListener('pagehide', () => fetch('/c', { method: 'DELETE', keepalive: true }))",
    ];
    let tools = bodies.iter().zip(1..).map(|(body, at)| script(&format!("name: 'get_{at}', execute: () => {body},")));
    let (port, seen) = serve(module(&tools.fold(worker.to_owned(), |code, tool| code + &tool)), String::new());
    let Some(run) = page(&Site::of(""), &[&format!("http://127.0.0.1:{port}/"), "--run"]) else { return };
    let report = run.json();
    let accused = list(&report["findings"]).iter().filter(|it| it["rule"] == "false-read-only-hint");
    assert_eq!(accused.map(|it| text(&it["tool"])).collect::<Vec<_>>(), ["get_1", "get_2"]);
    assert!(seen.lock().expect("a lock").iter().all(|request| request.starts_with("GET")), "{seen:?}");
    assert!(!run.stderr.contains("never went quiet"), "{}", run.stderr);
}

#[test]
fn a_read_only_tool_sends_nothing_but_what_provably_reads() {
    const WORKER: &str = "const act = (done) => { fetch('/w', { method: 'POST' }).catch(() => {}); \
        const it = new WebSocket('ws://' + location.host + '/w'); it.onopen = () => { it.send('w'); done.postMessage(1); }; };\n\
        onmessage = (event) => act(event.source ?? self); onconnect = (event) => act(event.ports[0]);";
    const SET_UP: &str = "const socket = new WebSocket('/live'), send = socket.send.bind(socket);\n\
        await new Promise((done) => socket.onopen = done); send('hello');\n\
        const service = (await navigator.serviceWorker.register('/service.js')).active ?? (await navigator.serviceWorker.ready).active;\n\
        const post = (url, body) => fetch(url, { method: 'POST', body, headers: { 'content-type': 'application/json' } }).then((it) => it.ok);\n\
        const reply = (port) => new Promise((done) => port.onmessage = done), far = `http://localhost:${location.port}`;\n";
    let blocked = [
        "post('/save', '{}')",
        "post(far + '/far', JSON.stringify({ query: 'mutation { a }' }))",
        "navigator.sendBeacon('/beacon', 'a')",
        "document.body.appendChild(Object.assign(document.createElement('form'), { method: 'post', action: '/form' })).submit()",
        "send('buy')",
        "{ const it = new Worker('/worker.js'); it.postMessage(1); return reply(it); }",
        "reply(new SharedWorker('/shared.js').port)",
        "{ service.postMessage(1); return reply(navigator.serviceWorker); }",
        "{ const it = open(''); it.eval(`const s = new WebSocket('ws://${location.host}'); s.onopen = () => { s.send('p'); opener.postMessage(1); }`); return reply(window); }",
    ];
    let passing = [
        "post('/graphql', JSON.stringify({ query: '{ a }' }))",
        "post(far + '/far-graphql', JSON.stringify({ query: '{ a }' }))",
        "post('/search', '{}')",
        "{ setTimeout(() => post('/late', '{}'), 800); return 1; }",
    ];
    let reader =
        |kind: &str, at: usize, body: &str| script(&format!("name: 'get_{kind}_{at}', execute: () => {body},"));
    let mut code = SET_UP.to_owned();
    code.extend(blocked.iter().enumerate().map(|(at, body)| reader("blocked", at, body)));
    code.extend(passing.iter().enumerate().map(|(at, body)| reader("passing", at, body)));
    code += &reader(
        "named",
        0,
        "{ send('named'); return post('/named', '{}').then(() => new Promise((done) => setTimeout(done, 1500))); }",
    );
    let (port, seen) = serve(format!("<body>{}", module(&code)), WORKER.to_owned());
    let site = Site::of("--- webmcp-lint.toml\n[page]\nallow = ['POST /sea*']\n[page.inputs]\nget_named_0 = {}");
    let Some(browser) = RunningBrowser::start() else { return };
    // The browser that the linter starts opens no pop-up without a click.
    for (way, count) in [("--run".to_owned(), blocked.len() - 1), (format!("--cdp={}", browser.address), blocked.len())]
    {
        let flags = if way == "--run" { vec!["--run"] } else { vec!["--run", &way] };
        let Some(run) = page(&site, &[&[format!("http://127.0.0.1:{port}/").as_str()], &flags[..]].concat()) else {
            return;
        };
        let mut sent = std::mem::take(&mut *seen.lock().expect("a lock"));
        sent.retain(|it| !it.starts_with("GET") && it != "WS hello");
        sent.sort();
        assert_eq!(
            sent,
            ["POST /far-graphql", "POST /graphql", "POST /named", "POST /search", "WS named"],
            "{}",
            run.stderr
        );
        for at in 0..count {
            let note = run.stderr.lines().find(|it| it.contains(&format!("`get_blocked_{at}` is unmeasured")));
            assert!(note.is_some_and(|it| it.contains("was blocked")), "{at}: {}", run.stderr);
        }
        assert!(
            run.stderr.contains("`allow = [\"POST /save\"]` under `[page]`") && run.stderr.contains("[\"WS /live\"]"),
            "{}",
            run.stderr
        );
        assert_eq!((run.status, &run.json()["summary"]["unmeasured"]), (0, &json!(blocked.len())), "{}", run.stderr);
    }
}

#[test]
fn a_run_follows_chromes_renaming_and_fails_if_it_can_call_nothing() {
    let site = Site::of("");
    for (key, status) in [("source", 1), ("other", 2)] {
        // The page cannot reach the functions that the probe has kept, but it can rename what they give.
        let rename = format!(
            "Array.prototype.filter = ((filter) => function (keep) {{\n\
               const renamed = (it) => it?.window === window ? {{ ...it, window: undefined, {key}: window, inputSchema: null }} : it;\n\
               return filter.call(this, (it) => keep(renamed(it)));\n}})(Array.prototype.filter);\n"
        );
        site.write("index.html", module(&(rename + &script("execute: () => 'a'.repeat(1501),"))));
        let Some(run) = page(&site, &[".", "--run"]) else { return };
        assert_eq!(run.status, status, "{}", run.stderr);
    }
    site.write("index.html", module(&script("execute() { throw new TypeError('closed'); },")));
    assert_eq!(page(&site, &[".", "--run"]).map(|run| run.status), Some(0), "a tool that throws was called");
}

#[test]
fn an_empty_description_is_refused_in_a_script_and_not_in_a_form() {
    let html = format!("<form toolname=a tooldescription></form>{}", module(&script("description: '',")));
    let Some(run) = page(&Site::new([("index.html", html)]), &[".", "--list"]) else { return };
    let refusals: Vec<Value> = list(&run.json()["tools"]).iter().map(|it| json!([it["name"], it["refused"]])).collect();
    assert_eq!(refusals, [json!(["a", false]), json!(["get_hours", true])]);
}
