//! Makes programs of several modules that share state, change it in many ways, and register tools from it.

use proptest::prelude::*;
use proptest::sample::select;

/// How many conditions a program has that only the running page knows.
pub const FLAGS: usize = 3;

/// Paths and texts. The first file is the one that a page loads.
pub type Program = Vec<(String, String)>;

const STATE: &str = "export let text = 'first'; \
    export const origins = []; \
    export const config = { text: 'second', inner: { origins: ['https://shop.example'] } }; \
    export function make(name, description) { return { name, description, annotations: { readOnlyHint: true }, execute: () => 1 }; } \
    export const tools = [make('get_listed', 'listed')]; \
    export const byName = new Map([['a', make('get_named', 'named')]]); \
    export function setText(next) { text = next; } \
    export function configure(next) { Object.assign(config, next); } \
    export function share(origin) { origins.push(origin); } \
    export class Box { text = 'third'; set(next) { this.text = next; } } \
    export const box = new Box();";

const IMPORTS: &str = "import { text, origins, config, tools, byName, setText, configure, share, box, make } from './state.js'; \
    import { add } from './agent.js'; let own = 'fourth'; const held = { text: 'fifth', origins: [] };";

/// A function that nothing calls may be called with anything, which would leave most programs unresolved.
const FIRST_CALLS: &str = "setText('first'); configure({}); share('https://shop.example'); box.set('third'); add(make('get_first', 'first'));";

const AGENT: &str = "export function add(tool, exposedTo) { document.modelContext.registerTool(tool, { exposedTo }); }";

/// In a form, `§V` is a text, `§O` an origin, `§C` a condition, `§R` reads a text, `§L` reads a list of origins, `§N` is
/// a tool's name, and `§S` is a statement.
const WRITES: &[&str] = &[
    "setText(§V);",
    "own = §V;",
    "own = §R;",
    "own += '!';",
    "if (§C) own = §V; else if (§C) own = §R; else own = §V;",
    "try { own = §V; JSON.parse(§C ? '{' : '1'); own = §V; } catch { if (§C) own = §V; }",
    "config.text = §V;",
    "held.text = §V;",
    "box.set(§V);",
    "configure({ text: §V });",
    "Object.assign(held, { text: §V });",
    "Reflect.set(config, 'text', §V);",
    "{ const alias = held; alias.text = §V; }",
    "((it) => { it.text = §V; })(config);",
    "config[§C ? 'text' : 'other'] = §V;",
    "origins.push(§O);",
    "share(§O);",
    "held.origins.push(§O);",
    "held.origins = [...held.origins, §O];",
    "config.inner.origins.unshift(§O);",
    "{ const { inner } = config; inner.origins = [§O]; }",
    "origins.length = 0;",
    "tools.push(make(§N, §V));",
    "byName.set(§N, make(§N, §V));",
    "tools.forEach((it) => { it.description = §V; });",
    "for (let n = 0; n < 400; n++) Math.max(n, own.length);",
];
const REGISTRATIONS: &[&str] = &[
    "add(make(§N, §R), §L);",
    "add(make(§N, §R));",
    "document.modelContext.registerTool(make(§N, §R), { exposedTo: §L });",
    "tools.forEach((it) => add(it));",
    "for (const it of byName.values()) document.modelContext.registerTool(it);",
];
const NESTINGS: &[&str] = &[
    "§S §S",
    "§S §S §S",
    "if (§C) { §S }",
    "if (§C) { §S } else { §S }",
    "switch (§C ? 1 : 2) { case 1: §S case 2: §S break; default: §S }",
    "for (let turn = 0; turn < (§C ? 2 : 0); turn++) { §S }",
    "{ function step() { §S } step(); }",
    "{ const step = () => { if (§C) return; §S }; step(); step(); }",
    "({ step() { §S } }).step();",
    "new (class { constructor() { §S } })();",
    "[1, 2].forEach(() => { §S });",
    "JSON.parse(localStorage.getItem('list')).forEach(() => { §S });",
    "try { §S if (§C) throw new Error('no'); §S } catch { §S }",
    "try { JSON.parse(§C ? '{' : '1'); §S } catch {}",
    "try { §S } finally { §S }",
    "(§C ? 'a' : '').replace(localStorage.getItem('list').length > 2 ? 'a' : 'b', () => { §S });",
    "{ function* steps() { §S yield; §S } steps().next(); }",
    "setTimeout(() => { §S });",
    "addEventListener('click', () => { §S });",
    "Promise.resolve().then(() => { §S });",
    "fetch('/data').then(() => { §S }).catch(() => { §S });",
    "(async () => { §S await 0; §S })();",
    "(async () => { try { await fetch('/data'); §S } catch { §S } })();",
];

fn choices(mark: char) -> Vec<String> {
    let all = |items: &[&str]| items.iter().map(|it| (*it).to_owned()).collect();
    match mark {
        'V' => all(&["'alpha'", "'beta'", "'gamma'", "'x'.repeat(501)"]),
        'O' => all(&["'https://a.example'", "'https://b.example'", "'http://c.example'"]),
        'C' => {
            (0..FLAGS).map(|flag| format!("localStorage.getItem('{flag}')")).chain(all(&["true", "false"])).collect()
        }
        'R' => all(&["text", "own", "config.text", "held.text", "box.text"]),
        'L' => all(&["origins", "held.origins", "config.inner.origins", "[...origins]"]),
        _ => (0..40).map(|number| format!("'get_{number}'")).collect(),
    }
}

fn filled(forms: &'static [&'static str], statement: BoxedStrategy<String>) -> BoxedStrategy<String> {
    let fill = move |form: &'static str| {
        let (start, rest) = form.split_at(form.find('§').unwrap_or(form.len()));
        let part = |part: &'static str| {
            let (mark, after) = part.split_at(1);
            let value = if mark == "S" {
                statement.clone()
            } else {
                select(choices(part.chars().next().expect("a mark"))).boxed()
            };
            value.prop_map(move |value| value + after)
        };
        rest.split('§')
            .skip(1)
            .map(part)
            .collect::<Vec<_>>()
            .prop_map(move |parts| format!("{start}{}", parts.concat()))
    };
    select(forms).prop_flat_map(fill).boxed()
}

fn statement() -> BoxedStrategy<String> {
    let none = Just(String::new()).boxed();
    let leaf = prop_oneof![3 => filled(WRITES, none.clone()), 1 => filled(REGISTRATIONS, none)];
    leaf.prop_recursive(3, 12, 3, |inner| filled(NESTINGS, inner.boxed())).boxed()
}

pub fn program() -> impl Strategy<Value = Program> {
    let module = || {
        (statement(), statement())
            .prop_map(|(top, later)| format!("{IMPORTS} {top} export function run() {{ {later} }}"))
    };
    let steps = [
        "runOne();",
        "runTwo();",
        "if (localStorage.getItem('0')) runOne();",
        "setTimeout(runTwo);",
        "await 0;",
        "await fetch('/ok');",
    ];
    let step = prop_oneof![select(steps.to_vec()).prop_map(str::to_owned), statement()];
    let main = (prop::collection::vec(step, 2..5), filled(REGISTRATIONS, statement())).prop_map(|(steps, last)| {
        format!("import {{ run as runOne }} from './one.js'; import {{ run as runTwo }} from './two.js'; {IMPORTS} {FIRST_CALLS} {} {last}", steps.join(" "))
    });
    (main, module(), module()).prop_map(|(main, one, two)| {
        let files = [
            ("main.js", main),
            ("one.js", one),
            ("two.js", two),
            ("state.js", STATE.to_owned()),
            ("agent.js", AGENT.to_owned()),
        ];
        files.into_iter().map(|(path, text)| (path.to_owned(), text)).collect()
    })
}
