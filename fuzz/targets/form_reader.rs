#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    webmcp_lint::fuzz::lint("index.html", format!("<form toolname=a tooldescription=b>{text}"));
});
