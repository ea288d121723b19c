#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let tool = "document.modelContext.registerTool({ name: \"a b\" });";
    webmcp_lint::fuzz::lint("main.js", format!("// webmcp-lint: ignore{text}\n{tool}"));
});
