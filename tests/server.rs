//! `webmcp-lint server`, spoken to over standard input and output.

mod common;

use std::collections::BTreeSet;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use common::{Site, description_of, list, script, text};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

struct Editor {
    site: Site,
    server: Child,
    replies: BufReader<ChildStdout>,
    /// The last diagnostics, by address.
    shown: Value,
}

impl Editor {
    fn new(files: &str) -> Self {
        let site = Site::of(files);
        let mut server = site
            .command(&["server", "--stdio", "--clientProcessId=1"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("it runs");
        let replies = BufReader::new(server.stdout.take().expect("a pipe"));
        let mut editor = Editor { site, server, replies, shown: json!({}) };
        assert_eq!(editor.ask("initialize", json!({ "capabilities": {} }))["capabilities"]["hoverProvider"], true);
        editor.tell("initialized", json!({}));
        editor
    }

    fn uri(&self, path: &str) -> String {
        url::Url::from_file_path(dunce::canonicalize(self.site.path()).expect("a folder").join(path))
            .expect("a path")
            .into()
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().expect("a pipe")).expect("it listens");
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.to_owned(), params).into());
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(Request::new(1.into(), method.to_owned(), params).into());
        loop {
            let message = json!(Message::read(&mut self.replies).expect("a message").expect("no end"));
            match message["params"]["uri"].as_str() {
                Some(uri) => self.shown[uri] = message["params"]["diagnostics"].clone(),
                None if message["id"] == 1 => return message["result"].clone(),
                None => {}
            }
        }
    }

    fn open(&mut self, path: &str, text: &str) {
        self.tell("textDocument/didOpen", json!({ "textDocument": { "uri": self.uri(path), "text": text } }));
    }

    fn change(&mut self, path: &str, text: &str) {
        let params = json!({ "textDocument": { "uri": self.uri(path) }, "contentChanges": [{ "text": text }] });
        self.tell("textDocument/didChange", params);
    }

    fn at(&mut self, method: &str, path: &str, position: &Value) -> Value {
        let range = json!({ "start": position, "end": position });
        self.ask(method, json!({ "textDocument": { "uri": self.uri(path) }, "position": position, "range": range }))
    }

    /// A request is answered only after the diagnostics that are due.
    fn diagnostics(&mut self, path: &str) -> Vec<Value> {
        self.at("textDocument/hover", path, &json!({}));
        list(&self.shown[self.uri(path)]).to_vec()
    }

    fn rules(&mut self, path: &str) -> Vec<String> {
        self.diagnostics(path).iter().map(|it| text(&it["code"]).to_owned()).collect()
    }

    /// Applies the action, of those for the first diagnostic, whose title passes. The text must be ASCII.
    fn apply(&mut self, path: &str, code: &str, is_wanted: impl Fn(&str) -> bool) -> String {
        let start = self.diagnostics(path)[0]["range"]["start"].clone();
        let actions = self.at("textDocument/codeAction", path, &start);
        let action = list(&actions).iter().find(|it| is_wanted(text(&it["title"]))).expect("an action");
        let offset = |at: &Value| {
            let [line, character] = ["line", "character"].map(|key| at[key].as_u64().expect("a number") as usize);
            code.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + character
        };
        let mut changed = code.to_owned();
        for edit in list(&action["edit"]["changes"][self.uri(path)]).iter().rev() {
            changed
                .replace_range(offset(&edit["range"]["start"])..offset(&edit["range"]["end"]), text(&edit["newText"]));
        }
        self.change(path, &changed);
        changed
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}

#[test]
fn diagnostics_follow_an_unsaved_buffer_at_utf16_positions() {
    let mut editor = Editor::new("");
    editor.open("new file.js", &script(&format!("/* 📚 */ {}", description_of(501))));
    let found = editor.diagnostics("new file.js");
    assert_eq!(found[0]["code"], "long-description");
    assert_eq!(found[0]["range"]["start"], json!({ "line": 5, "character": 24 }));
    editor.change("new file.js", &script(""));
    assert!(editor.rules("new file.js").is_empty());
    editor.ask("shutdown", Value::Null);
    editor.tell("exit", Value::Null);
    assert!(editor.server.wait().expect("it ends").success());
}

#[test]
fn the_server_outlives_a_lone_surrogate_a_broken_message_and_what_follows_shutdown() {
    let mut editor = Editor::new("");
    let code = script(&format!("/* HALF \\ud800 */ {}", description_of(501)));
    let params = json!({ "textDocument": { "uri": editor.uri("a.js"), "text": code } });
    let opening = json!({ "method": "textDocument/didOpen", "params": params })
        .to_string()
        .replace("HALF", r"\ud83d\ud83d\udcda");
    for body in ["{", &opening] {
        write!(editor.server.stdin.as_mut().expect("a pipe"), "Content-Length: {}\r\n\r\n{body}", body.len())
            .expect("it listens");
    }
    assert_eq!(editor.diagnostics("a.js")[0]["range"]["start"], json!({ "line": 5, "character": 32 }));
    editor.ask("shutdown", Value::Null);
    editor.change("a.js", "");
    assert!(editor.at("textDocument/hover", "a.js", &json!({ "line": 1, "character": 12 })).is_null());
    editor.tell("exit", Value::Null);
    assert!(editor.server.wait().expect("it ends").success());
}

#[test]
fn diagnostics_follow_imports_and_the_configuration() {
    let code = format!("import {{ TEXT }} from './copy.js';\n{}", script("description: TEXT,"));
    let mut editor = Editor::new(&format!("{code}\n--- copy.js\nexport const TEXT = 'Tells the hours.';"));
    editor.open("main.js", &code);
    assert!(editor.rules("copy.js").is_empty());
    editor.site.write("copy.js", format!("export const TEXT = '{}';", "a".repeat(501)));
    editor.tell("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
    assert_eq!(editor.rules("copy.js"), ["long-description"]);
    for (configuration, faults) in [("[budget]", 1), ("[budgets]\ndescription = 600", 0)] {
        editor.site.write("webmcp-lint.toml", configuration);
        editor.tell("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
        assert_eq!((editor.rules("webmcp-lint.toml").len(), editor.rules("copy.js").len()), (faults, 0));
    }
}

#[test]
fn a_quick_fix_mends_the_finding() {
    let (mut editor, code) = (Editor::new(""), script("annotations: { readonlyHint: true },"));
    editor.open("main.js", &code);
    assert!(!editor.apply("main.js", &code, |title| !title.starts_with("Ignore")).contains("readonlyHint"));
    assert!(editor.rules("main.js").is_empty());
}

#[test]
fn ignoring_writes_the_comment_that_fits_the_place() {
    let form =
        "<form toolname=\"find\" tooldescription=\"Opens a loaf.\">\n<input\n name=\"q\" /><button>Go</button></form>";
    for (path, code, opener) in [
        ("a.js", script(&description_of(501)), "  // webmcp-lint"),
        ("a.html", format!("<script type=module>\n{}</script>", script(&description_of(501))), "// webmcp-lint"),
        (
            "c.js",
            "const add = (name, text) =>\n  document.modelContext.registerTool({ name, description: `Shop: ${text}`, execute() {} });\n\
             add('open_a', 'a'.repeat(501));".to_owned(),
            "// webmcp-lint: ignore[long-description]\nadd(",
        ),
        ("b.html", format!("<main>\n{form}</main>"), "<!-- webmcp-lint"),
        ("a.jsx", format!("export default () => <main>\n{form}</main>;"), "{/* webmcp-lint"),
        ("b.jsx", format!("export default () => (\n{form});"), "// webmcp-lint"),
        ("b.js", format!("document.body.innerHTML = `\n{form}`;"), "<!-- webmcp-lint"),
    ] {
        let mut editor = Editor::new("");
        editor.open(path, &code);
        assert!(editor.apply(path, &code, |title| title.starts_with("Ignore")).contains(opener), "{path}");
        assert_eq!(editor.rules(path), [""; 0], "{path}");
    }
}

#[test]
fn a_hover_on_a_tool_shows_its_budget_use() {
    let mut editor = Editor::new("");
    editor.open("main.js", &script(""));
    let card = editor.at("textDocument/hover", "main.js", &json!({ "line": 1, "character": 12 }));
    assert!(text(&card["contents"]["value"]).contains("name: 9 of 30\ndescription: 30 of 500"), "{card}");
    assert!(editor.at("textDocument/hover", "main.js", &json!({ "line": 99, "character": 0 })).is_null());
}

#[test]
fn each_edit_gives_what_a_fresh_run_gives() {
    let long = "a".repeat(501);
    let register = "export const add = (tool) => document.modelContext.registerTool(tool);";
    let caller = |description: &str| {
        format!(
            "import {{ add }} from './add.js';\nimport {{ TEXT }} from './copy.js';\n\
             add({{ name: 'get_hours', description: {description}, annotations: {{ readOnlyHint: true }}, execute() {{}} }});"
        )
    };
    let empty = "--- add.js\n\n--- caller.js\n\n--- copy.js\n\n--- global.js\n";
    let (mut editor, saved) = (Editor::new(empty), Site::of(empty));
    let paths = ["add.js", "caller.js", "copy.js", "global.js"];
    paths.iter().for_each(|path| editor.open(path, ""));
    let mut counts = Vec::new();
    for (path, code) in [
        ("add.js", register.to_owned()),
        ("caller.js", caller("TEXT")),
        ("copy.js", format!("export const TEXT = '{long}';")),
        ("copy.js", format!("\n\nexport const TEXT = '{long}';")),
        ("copy.js", "export const TEXT = 'Tells when the bakery is open.';".to_owned()),
        ("caller.js", caller("SHARED")),
        ("global.js", format!("window.SHARED = '{long}';")),
        ("global.js", format!("// webmcp-lint: ignore[long-description]\nwindow.SHARED = '{long}';")),
        ("add.js", "export const add = () => {};".to_owned()),
    ] {
        editor.change(path, &code);
        let place = |path: &str, rule: &Value, line: &Value, first| {
            (path.to_owned(), rule.to_string(), line.as_u64().map(|it| it - first))
        };
        let mut shown = BTreeSet::new();
        for path in paths {
            shown.extend(
                editor.diagnostics(path).iter().map(|it| place(path, &it["code"], &it["range"]["start"]["line"], 0)),
            );
        }
        saved.write(path, &code);
        let report = saved.report(&[]);
        let fresh = list(&report["findings"]).iter();
        let fresh = fresh.map(|it| place(text(&it["location"]["path"]), &it["rule"], &it["location"]["line"], 1));
        assert_eq!(shown, fresh.collect(), "after {path} became {code}");
        counts.push(shown.len());
    }
    assert_eq!(counts, [1, 1, 1, 1, 0, 1, 1, 0, 1]);
}

#[test]
fn an_edit_picks_up_what_changed_on_disk_without_notice() {
    let code = format!("import {{ TEXT }} from './copy/text.js';\n{}", script("description: TEXT,"));
    let mut editor = Editor::new(&format!("{code}\n--- copy/notes.txt\n\n--- webmcp-lint.toml\n"));
    editor.open("main.js", &code);
    let text_of = |length| format!("export const TEXT = '{}';", "a".repeat(length));
    for (path, contents, faults) in [
        ("copy/text.js", text_of(501), 1),
        ("copy/text.js", text_of(500), 0),
        ("webmcp-lint.toml", "[budgets]\ndescription = 499".to_owned(), 1),
    ] {
        // Long enough for the last write to lie before the next reading of the project.
        std::thread::sleep(std::time::Duration::from_millis(50));
        editor.change("main.js", &code);
        editor.rules("main.js");
        editor.site.write(path, contents);
        editor.change("main.js", &code);
        assert_eq!(editor.rules("copy/text.js").len(), faults, "{path}");
    }
}
