//! Properties that hold for generated programs. The seed is fixed, so a failure can be repeated.

mod common;

use std::process::Command;

use common::{Run, Site, list, text};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

fn samples(strategy: impl Strategy<Value = String>, count: usize) -> Vec<String> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).expect("a sample").current()).collect()
}

/// Fills `A`, `B` and `C` in one of the `forms`, to any depth.
fn expression() -> impl Strategy<Value = String> {
    let leaves = [
        "0",
        "1",
        "2",
        "-1",
        "2.5",
        "1e21",
        "''",
        "' a é '",
        "'b,c'",
        "'10'",
        "'📚x'",
        "true",
        "null",
        "undefined",
        "[]",
        "[3, 1, 2]",
        "({ k: 1 })",
    ];
    let forms = [
        "(A + B + C)",
        "(A - B)",
        "(A * B)",
        "(A % B)",
        "(A === B)",
        "(A == B)",
        "(A < B)",
        "(A >= B)",
        "(A && B)",
        "(A || B)",
        "(A ?? B)",
        "(A ? B : C)",
        "(!A)",
        "(- A)",
        "(typeof A)",
        "`${A}-${B}`",
        "[A, B]",
        "[...[A], B].join(C)",
        "String(A)",
        "Number(A)",
        "JSON.stringify({ a: A, 1: B }, null, C)",
        "({ k: A, ...B }).k",
        "Object.keys({ b: A, 2: B })",
        "Object.entries({ ...A })",
        "String(A).trim()",
        "String(A).slice(B, C)",
        "String(A).split(',')",
        "String(A).toUpperCase()",
        "String(A).padStart(4, B)",
        "String(A).replace(/a|1/g, B)",
        "String(A).length",
        "String(A).includes(B)",
        "String(A).at(B)",
        "[A, B, C].filter(Boolean)",
        "[A, B].map((it, at) => it + at)",
        "[A, B, C].slice(1)",
        "[A, B].sort()",
        "[A, [B]].flat()",
        "[A, B].indexOf(C)",
        "[A, B].includes(C)",
        "[A, B].reduce((all, it) => all + it, C)",
        "[A, B].find((it) => it)",
        "[...new Set([A, B, C])]",
        "new Map([[A, B]]).get(C)",
        "((a = B, [b] = [C]) => [a, b])(A)",
        "Math.max(A, B)",
        "[A, B][C]",
        "(() => { let a = A; for (let i = 0; i < 3; i++) { if (B) continue; a += i; } return a; })()",
        "(() => { try { if (A) throw 1; return B; } catch { return C; } })()",
        "(() => { const a = [A]; switch (B) { case 1: a.push(C); case 2: a.push(0); break; default: a.pop(); } return a; })()",
        "(() => { let a = A; const f = () => { if (Math.random() < 2) a = B; }; f(); return a; })()",
    ];
    select(leaves.to_vec()).prop_map(str::to_owned).prop_recursive(3, 24, 3, move |inner| {
        (select(forms.to_vec()), [inner.clone(), inner.clone(), inner]).prop_map(|(form, parts)| {
            let fill = |(at, c): (usize, char)| match c {
                'A'..='C' if !form[at + 1..].starts_with(char::is_alphabetic) => {
                    parts[c as usize - 'A' as usize].clone()
                }
                _ => c.to_string(),
            };
            form.char_indices().map(fill).collect()
        })
    })
}

#[test]
fn the_evaluator_claims_only_what_node_computes() {
    let expressions = samples(expression(), 3000);
    let register = |(at, it)| {
        format!(
            "try {{ document.modelContext.registerTool({{ name: '{at}', description: '=' + {it}, execute() {{}} }}); }} catch {{}}\n"
        )
    };
    let program: String = expressions.iter().enumerate().map(register).collect();
    let stub = "const all = {}; document = { modelContext: { registerTool(it) { all[it.name] = it.description.toWellFormed(); } } };";
    let site = Site::new([
        ("main.js", program),
        ("tests/run.js", format!("{stub} require('../main.js'); console.log(JSON.stringify(all));")),
    ]);
    let Ok(node) = Command::new("node").arg(site.path().join("tests/run.js")).output() else {
        return common::left_out("the comparison with Node.js, which is not installed");
    };
    let (computed, tools) = (Run::from(node).json(), site.tools());
    // Several versions are what the value may be if each lookup with an unknown key finds something.
    let is_sole = |tool: &&Value| tools.iter().filter(|it| it["name"] == tool["name"]).count() == 1;
    let claims: Vec<_> = tools
        .iter()
        .filter(|it| !it["description"].is_null() && !computed[text(&it["name"])].is_null())
        .filter(is_sole)
        .collect();
    assert!(claims.len() > expressions.len() / 2, "only {} values were worked out", claims.len());
    common::assert_no_faults(claims.into_iter().map(|tool| {
        let (name, claimed) = (text(&tool["name"]), &tool["description"]);
        let expression = &expressions[name.parse::<usize>().expect("an index")];
        (*claimed != computed[name]).then(|| format!("{expression} is {}, not {claimed}", computed[name]))
    }));
}

/// A registration with several faults, awkward text and any layout.
fn faulty_tool() -> impl Strategy<Value = String> {
    let fields = [
        "annotations: { readonlyHint: true }",
        "annotations: {}",
        "annotations: { readOnlyHint: 'true' }",
        "readOnlyHint: true",
        "exposedTo: ['http://é.example']",
        "parameters: { properties: { é: {} } }",
        "title: 'é\\u200b\\u200b📚'",
        "inputSchema: { properties: { '📚': { type: 'é', description: 'é\\n'.repeat(99) } } }",
    ];
    let parts = (select(vec!["get_é", "get_a", "pay_bill"]), proptest::sample::subsequence(fields.to_vec(), 0..4));
    (parts, select(vec!["document", "navigator"]), select(vec![", ", ",\n  ", ",\r\n\t", " /* 📚 */, "])).prop_map(
        |((name, fields), owner, gap)| {
            let name = format!("name: '{name}'");
            let fields =
                [&[&*name, "description: `Tells é ${'📚'.repeat(600)}`", "execute() {}"], &fields[..]].concat();
            format!("/* é */ {owner}.modelContext.registerTool({{ {} }});\n", fields.join(gap))
        },
    )
}

fn faulty_site() -> Site {
    Site::new(samples(faulty_tool(), 150).into_iter().enumerate().map(|(at, code)| (format!("{at}.js"), code)))
}

#[test]
fn spans_lie_on_the_characters_of_their_lines() {
    let site = faulty_site();
    let report = site.report(&[]);
    assert!(list(&report["findings"]).len() > 300);
    for location in list(&report["findings"]).iter().map(|finding| &finding["location"]) {
        let (code, number) =
            (site.read(text(&location["path"])), |key: &str| location[key].as_u64().expect("a number") as usize);
        let at = |line, column| {
            code.split('\n').nth(number(line) - 1).and_then(|it| it.chars().chain(['\n']).nth(number(column) - 1))
        };
        assert!(
            at("line", "column").is_some_and(|c| !c.is_whitespace()) && at("endLine", "endColumn").is_some(),
            "{location}"
        );
    }
}

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    let site = faulty_site();
    let patterns = common::repository().join("fixtures/patterns");
    for folder in [site.path(), &patterns] {
        let output = |threads| {
            common::command_in(folder, &[]).env("RAYON_NUM_THREADS", threads).output().expect("it runs").stdout
        };
        assert!(["2", "7"].into_iter().all(|threads| output(threads) == output("1")));
    }
}

#[test]
fn fixes_settle_and_lose_nothing() {
    let site = faulty_site();
    let before = (site.tools().len(), list(&site.report(&[])["findings"]).len());
    site.run(&["--fix", "--unsafe-fixes"]);
    assert_eq!(site.run(&["--diff", "--unsafe-fixes"]).stdout, "");
    assert!(site.tools().len() == before.0 && list(&site.report(&[])["findings"]).len() < before.1);
    assert!(!site.rules(&[]).contains("syntax-error"));
}
