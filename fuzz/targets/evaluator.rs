#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let tool = "{ name: \"a\", description: f(), inputSchema: f(), execute: f }";
    let code = format!("function f(input) {{ {text}\n}} document.modelContext.registerTool({tool}, f());");
    webmcp_lint::fuzz::lint("main.js", code);
});
