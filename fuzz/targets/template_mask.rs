#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let names = ["a.php", "a.cshtml", "a.vue", "a.svelte", "a.astro"];
    webmcp_lint::fuzz::lint(names[text.len() % names.len()], format!("{text}<!-- modelContext -->"));
});
