//! Whatever a repository holds, the run ends, says what it could not check, and checks the other files.

mod common;

use common::{Site, assert_no_faults, description_of, list, rules_of, script, text};

/// Lints `contents` beside a file with a known fault, and gives the rules that fire on `contents`.
fn rules_on(name: &str, contents: impl AsRef<[u8]>) -> Vec<String> {
    let site = Site::new([("other.js", script("name: 'a b',"))]);
    site.write(name, contents);
    let run = site.run(&["--format", "json"]);
    let report = run.json();
    let (own, other): (Vec<_>, Vec<_>) =
        list(&report["findings"]).iter().partition(|it| it["location"]["path"] == name);
    assert_eq!((run.status, other.len()), (1, 1), "{name}: {}", run.stderr);
    assert!(site.run(&[]).stdout.len() < 20_000, "{name} floods the terminal");
    own.iter().map(|finding| text(&finding["rule"]).to_owned()).collect()
}

#[test]
fn code_past_a_limit_is_a_finding() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(100_000), close.repeat(100_000));
    let expressions = [
        nested("(", ")"),
        nested("{a:", "}"),
        nested("!", ""),
        nested("a=>", ""),
        nested("a?b:", ""),
        nested("a<", ""),
    ];
    for expression in expressions {
        assert_eq!(rules_on("a.ts", script(&format!("x: {expression}"))), ["syntax-error"], "{}", &expression[..8]);
    }
    assert_eq!(rules_on("a.js", "if (a) b; else ".repeat(100_000) + &script("")), ["syntax-error"]);
    assert_eq!(rules_on("webmcp.json", nested("[", "]")), ["syntax-error"]);
}

#[test]
fn code_that_the_parser_would_read_again_and_again_is_a_finding() {
    let shapes = [
        ("(a=", ")"),
        ("({b:[a=", "]})"),
        ("({[", "]:a})"),
        ("a<{b:", "}"),
        ("a<b&", ""),
        ("a?(b):c=>", ""),
        ("(b,@(", ")a)"),
    ];
    for (open, close) in shapes {
        let statement = |depth| format!("x = {}1{};\n", open.repeat(depth), close.repeat(depth));
        assert_eq!(rules_on("a.ts", statement(600).repeat(100) + &script("")), ["syntax-error"], "{open}");
    }
}

#[test]
fn long_ordinary_code_passes_no_limit() {
    let cases = [
        ("", "f((a = g({ b: [c = 1] })), d < e && (h = 2));\n", ""),
        ("", "x = y?.z ?? w ? f(y) : z\nf = (a): T => 1\ng = () => 2\n", ""),
        ("interface Props {", "onOpen?: (event: Event) => void\nclose?(): void\n", "}"),
        ("x = [", "v[0] << 8 & 255, v << shift,\n", "]"),
        ("x = {", "isLess: a < b, flag: 1 << 3,\n", "}"),
    ];
    for (start, line, end) in cases {
        assert!(rules_on("a.ts", format!("{start}{}{end};{}", line.repeat(1_500), script(""))).is_empty(), "{line}");
    }
}

#[test]
fn a_quote_in_a_regular_expression_does_not_spoil_a_minified_line() {
    let strings = r#""a.b","#.repeat(40_000);
    assert!(rules_on("a.js", format!(r#"x=/"/;y=[{strings}];{}"#, script(""))).is_empty());
}

#[test]
fn a_file_past_a_limit_on_size_is_a_finding_only_if_it_mentions_webmcp() {
    let message = |filler: &str, times, ending: &str| {
        let site = Site::new([("a.js", filler.repeat(times) + ending)]);
        text(&site.run(&["--format", "json"]).json()["findings"][0]["message"]).to_owned()
    };
    let comment = format!("//{}\n", "a".repeat(1 << 20));
    assert!(message(&comment, 65, &script("")).ends_with("larger than 32 MiB"));
    assert_eq!(message(&comment, 65, ""), "");
    assert!(message(&" ".repeat(1 << 20), 64, "modelContext").ends_with("larger than 32 MiB"));
    assert!(message("()=>1;", 1 << 20, &script("")).ends_with("more than 6 million tokens"));
}

#[test]
fn a_schema_that_is_costly_to_try_is_judged_where_that_is_known() {
    let choice = |n: usize| format!("d{n}: {{ anyOf: [{0}, {0}] }},", format!("{{ $ref: '#/$defs/d{}' }}", n + 1));
    let definitions: String = (0..60).map(choice).collect();
    let doubling = |last| {
        format!(
            "default: {{}}, allOf: [{{ $ref: '#/$defs/d0' }}], $defs: {{ {definitions} d60: {{ type: '{last}' }} }}"
        )
    };
    let rules = |schema: String| rules_on("a.js", script(&format!("inputSchema: {{ type: 'object', {schema} }}")));
    assert_eq!(rules(doubling("string")), ["invalid-schema-value"]);
    assert!(rules(doubling("object")).is_empty());
    let tried = |pattern, value| {
        rules(format!(
            "properties: {{ a: {{ type: 'string', description: 'A.', pattern: /{pattern}/.source, default: {value} }} }}"
        ))
    };
    assert!(tried(r"^(?=a)(a+)+\1$|!$", "'a'.repeat(60) + '!'").is_empty());
    assert_eq!(tried(r"^\p{L}[\p{L} '-]{0,49}$", "5"), ["invalid-schema-value"]);
    assert_eq!(tried(r"^(?=.*\d)\p{L}{1,20}\d$", "'abc'"), ["invalid-schema-value"]);
}

#[test]
fn a_loop_does_not_flood_the_terminal_and_loses_no_finding() {
    let site = Site::of(&format!("for (let n = 0; n < 500; n++) {}", script("name: 'a ' + n")));
    let shown = site.run(&[]).stdout;
    assert_eq!(shown.matches("the browser refuses").count(), 20);
    assert!(shown.contains("error[invalid-name]: 480 more at main.js:6:") && shown.contains("500 errors"), "{shown}");
    assert_eq!(site.run(&["--format", "concise"]).stdout.matches("invalid-name").count(), 500);
}

#[test]
fn a_large_class_of_letters_is_no_costly_pattern() {
    let description = r"description: 'Tells, the hours! '.repeat(200).replace(/[^\p{L}\p{N}]+/gu, ' ')";
    assert_eq!(rules_on("a.js", script(description)), ["long-description"]);
}

#[test]
fn values_that_never_stop_growing_are_cut() {
    let cases = [
        ("let s = 'ab'; for (let i = 0; i < 99; i++) s += s;", "description: s", "unresolved-tool"),
        ("", "description: 'a'.repeat(1e12)", "long-description"),
        ("", &format!("description: {}'b'", "'a' + ".repeat(100_000)), "long-description"),
        ("const f = () => f() + f();", "description: f()", "unresolved-tool"),
        ("import { TEXT } from './a.js'; export * from './a.js';", "description: TEXT", "unresolved-tool"),
        ("let s = {}; for (let i = 0; i < 99; i++) s = { anyOf: [s, s] };", "inputSchema: s", "unresolved-tool"),
    ];
    assert_no_faults(cases.into_iter().map(|(set_up, field, rule)| {
        let rules = rules_on("a.js", format!("{set_up}\n{}", script(field)));
        (!rules.iter().any(|it| it == rule)).then(|| format!("{set_up} {field:.40}: {rules:?}"))
    }));
}

#[test]
fn work_on_huge_values_counts_towards_the_limit() {
    let cases = [
        ("'a'.repeat(2e5)", "huge.length"),
        ("'a'.repeat(2e5)", "huge.replace(/a*b|a/g, '')"),
        ("'a'.repeat(2e5)", "huge.replaceAll('a', huge)"),
        ("'a'.repeat(2e5)", "huge.replace(huge, '$&'.repeat(1e5))"),
        ("'a'.repeat(2e5)", "huge.replaceAll('a', (letter) => letter)"),
        ("'a'.repeat(6e4).split('').join('')", "huge.split('')"),
        ("Array(1e5).fill(1)", "huge[unknown]"),
        ("Array(1e5).fill('a')", "new Map(huge)"),
        ("Array(1e5).fill(1)", "(([first, ...rest]) => rest)(huge)"),
        ("'(a{1,100}){1,999}'", "new RegExp(huge + count++).test('a')"),
    ];
    assert_no_faults(cases.into_iter().map(|(value, work)| {
        let work = format!("result = {work};").repeat(1_000);
        let set_up =
            format!("const huge = {value}; let result, count = 0; const tell = () => {{ {work} return 'Opens.' }};");
        let rules = rules_on("a.js", set_up + &script("description: tell()"));
        (!rules.iter().any(|it| it == "unresolved-tool")).then(|| format!("{work:.60}: {rules:?}"))
    }));
}

#[test]
fn many_tools_that_share_a_huge_value_come_to_an_end() {
    let tool = "{ name: 'open_' + n, description: 'Opens.', execute() {}, ...fields }";
    let cases = [
        ("{ inputSchema: { enum: Array(9e4).fill(1) } }", "{}"),
        ("{ execute: () => 'a'.repeat(25e4) }", "{}"),
        ("{}", "{ exposedTo: Array(1e4).fill('https://a.example') }"),
    ];
    assert_no_faults(cases.into_iter().map(|(fields, options)| {
        let source = format!(
            "const fields = {fields}, options = {options};
             for (let n = 0; n < 1000; n++) await document.modelContext.registerTool({tool}, options);"
        );
        let rules = Site::of(&source).rules(&[]);
        (!rules.contains("unresolved-tool")).then(|| format!("{fields} {options}: {rules:?}"))
    }));
}

#[test]
fn a_tool_near_several_unresolved_registrations_has_the_origins_of_each() {
    let site = Site::of(
        "export const tool = { name: 'open_door', description: 'Opens.', execute() {} };
         await document.modelContext.registerTool(first, { exposedTo: ['http://a.example'] });
         await document.modelContext.registerTool(second, { exposedTo: ['http://b.example'] });",
    );
    let summary = &site.report(&[])["summary"];
    assert_eq!(["tools", "unresolved", "errors"].map(|key| summary[key].as_u64()), [Some(1), Some(2), Some(2)]);
}

#[test]
fn running_out_of_space_in_execute_is_a_finding() {
    let tool = script("name: 'open_' + n, execute(input) { for (let i = 0; i < 99; i++) input[half + half]; }");
    let source = format!("const half = 'a'.repeat(1e5); for (let n = 0; n < 150; n++) {tool}");
    assert!(rules_on("a.js", source).iter().any(|rule| rule == "unresolved-tool"));
}

#[test]
fn a_far_caller_in_a_crowded_file_is_unresolved_and_a_near_one_is_read() {
    let wrapper =
        "function add0(name) { document.modelContext.registerTool({ name, description: 'Opens.', execute() {} }) }";
    let crowd: String = (0..300).map(|n| format!("function check{n}() {{ return document.modelContext }}\n")).collect();
    let rules = |crowd: &str, top: usize| {
        let layers: String = (0..top).map(|n| format!("function add{}(name) {{ add{n}(name) }}\n", n + 1)).collect();
        rules_on("a.js", format!("{wrapper}\n{crowd}{layers}setTimeout(() => add{top}('a b'))"))
    };
    assert_eq!(rules("", 6), ["invalid-name"]);
    assert_eq!(rules(&crowd, 2), ["invalid-name"]);
    assert_eq!(rules(&crowd, 6), ["unresolved-tool"]);
}

#[test]
fn every_user_of_a_global_wrapper_is_read() {
    let wrapper =
        "function addTool(name) { document.modelContext.registerTool({ name, description: 'Opens.', execute() {} }) }";
    let site = Site::of(wrapper);
    (0..250).for_each(|n| site.write(format!("{n}.html"), format!("<script>addTool('open_{n}')</script>")));
    assert_eq!(site.run(&["--format", "json"]).json()["summary"]["tools"], 250);
}

#[test]
fn a_long_chain_of_imports_reaches_a_file_that_the_walk_leaves_out() {
    let site = Site::new((1..40).map(|n| (format!("{n}.js"), format!("import './{}.js'", n + 1))));
    site.write("0.js", format!("import './1.js'; {}", script("")));
    site.write("40.js", script("name: 'a b',"));
    site.write(".gitignore", "40.js");
    assert!(site.rules(&[]).contains("invalid-name"));
}

#[test]
fn a_long_cycle_of_imports_loses_no_tool() {
    let link = |n: usize| {
        format!(
            "import './{}.js';\n{}",
            (n + 1) % 100,
            script(&format!("name: 'get_{}', description: 'Tells of shop {n}.',", n.max(1)))
        )
    };
    let report = Site::new((0..100).map(|n| (format!("{n}.js"), link(n)))).report(&[]);
    assert_eq!(report["summary"]["tools"], 100);
    assert_eq!(Vec::from_iter(rules_of(&report)), ["duplicate-name"]);
}

#[test]
fn a_schema_with_many_properties_is_judged_as_a_small_one() {
    let properties: String = (0..50).map(|n| format!("p{n}: {{ type: 'string', description: 'One.' }},")).collect();
    let rules = |required| {
        rules_on(
            "a.js",
            script(&format!("inputSchema: {{ type: 'object', properties: {{ {properties} }}, required: {required} }}")),
        )
    };
    assert!(rules("['p0', 'p9', 'p49']").is_empty());
    assert_eq!(rules("['a', 'p10x', 'z']"), ["invalid-schema"; 3]);
}

#[test]
fn endless_code_and_schemas_that_refer_to_themselves_are_no_fault() {
    assert!(rules_on("a.js", script("execute() { for (;;) {} }")).is_empty());
    assert!(rules_on("a.js", script("inputSchema: { $ref: '#', default: {} }")).is_empty());
    assert!(
        rules_on("a.html", format!("<form toolname=a tooldescription=Opens. toolautosubmit>{}", "<div>".repeat(5000)))
            .is_empty()
    );
}

#[test]
fn a_huge_line_and_binary_data_do_not_flood() {
    assert_eq!(
        rules_on("a.js", format!("/*{}*/{}", "x".repeat(3 << 20), script(&description_of(501)).replace('\n', ""))),
        ["long-description"]
    );
    let noise: Vec<u8> = (0..50_000_u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    assert_eq!(rules_on("a.js", [&noise, script("").as_bytes()].concat()), ["syntax-error"]);
}

#[test]
fn pages_that_load_one_script_share_its_tools_unless_they_differ() {
    let tool = "document.modelContext.registerTool({ name: 'open', description: 'Opens.', execute() {} }, { exposedTo: [PARTNER] });";
    let site = Site::new([("a.js", tool.to_owned()), ("b.js", script(""))]);
    for n in 0..40 {
        let partner = format!("<script>var PARTNER = 'http://partner{}.example'</script>", n % 12);
        site.write(format!("{n}.html"), partner + "<script src=a.js></script><script src=b.js></script>");
    }
    let summary = &site.report(&[])["summary"];
    assert_eq!(["tools", "errors"].map(|key| summary[key].as_u64()), [Some(2), Some(40)]);
}
