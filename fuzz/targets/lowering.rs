#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    webmcp_lint::fuzz::lint("main.tsx", format!("// modelContext\n{text}"));
});
