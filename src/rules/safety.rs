//! Text and inputs that can turn the agent against the user.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::char::is_combining_mark;

use super::lexicon::{self, Class, Word};
use super::{Draft, Rule, Subject, TOOL};
use crate::model::{Inventory, Json, JsonKind, Label, Span, Subschema, Text, Tool, quote};

/// No script puts more marks than this on one letter.
const MOST_MARKS: usize = 6;
const MOST_SUBJECTS: usize = 64;

pub(super) fn check(Subject { tool, schemas, .. }: &Subject, drafts: &mut Vec<Draft>) {
    for text in texts(tool) {
        drafts.extend(hidden(&text));
        drafts.extend(injected(&text));
    }
    drafts.extend(tool.tainted.iter().map(|(field, source)| {
        Draft::new(
            Rule::TaintedDescription,
            source.span,
            format!("text that others can set flows into the `{field}` of {TOOL}"),
        )
        .about_code()
        .label(&source.message)
        .help("keep the text fixed, and give the value in a result marked `untrustedContentHint`")
    }));
    drafts.extend(tool.behaviour.code_sinks.iter().map(|sink| {
        Draft::new(Rule::CodeExecution, sink.span, format!("the input of {TOOL} is run as code or markup"))
            .about_code()
            .label(&sink.message)
            .help("a page that the agent read can steer this input: use `textContent`, or offer a fixed set of actions")
    }));
    drafts.extend(sensitive_parameters(tool, schemas));
    drafts.extend(weak(tool));
}

/// Everything that the agent reads, apart from the name, whose characters the browser checks.
fn texts(tool: &Tool) -> Vec<Cow<'_, Text>> {
    fn collect<'t>(json: &'t Json, texts: &mut Vec<Cow<'t, Text>>) {
        if let JsonKind::String(text) = &json.kind {
            texts.extend(Some(text).filter(|text| text.value.len() > 20 || !text.value.is_ascii()).map(Cow::Borrowed));
        }
        json.items().iter().for_each(|item| collect(item, texts));
        for entry in json.entries() {
            texts.extend((!entry.key.is_ascii()).then(|| Cow::Owned(Text::computed(&entry.key, entry.key_span))));
            collect(&entry.value, texts);
        }
    }
    let mut texts: Vec<_> =
        [&tool.title, &tool.description].into_iter().filter_map(|field| field.known().map(Cow::Borrowed)).collect();
    tool.input_schema.known().into_iter().for_each(|schema| collect(schema, &mut texts));
    texts
}

fn place(text: &Text, bytes: Range<usize>) -> Span {
    text.spans_of(bytes).reduce(Span::to).unwrap_or(text.span)
}

fn hidden(text: &Text) -> Option<Draft> {
    let characters: Vec<(usize, char)> = Some(&text.value).filter(|value| !value.is_ascii())?.char_indices().collect();
    let at = |index: usize| characters.get(index).map_or(' ', |(_, c)| *c);
    let is_tag = |c: char| matches!(c, '\u{e0000}'..='\u{e007f}');
    let is_selector = |c: char| matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
    let mut found = (0..characters.len()).filter_map(|index| {
        let (before, c, after) = (at(index.wrapping_sub(1)), at(index), at(index + 1));
        let run = |belongs: &dyn Fn(char) -> bool| {
            (index..characters.len()).take(16).take_while(|&index| belongs(at(index))).count()
        };
        let what = match c {
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => "a bidirectional control",
            // The flags of England, Scotland and Wales are spelt with six tags.
            _ if is_tag(c) && !is_tag(before) && !(before == '\u{1f3f4}' && run(&is_tag) <= 7) => "tag characters",
            // Joiners shape emoji and many scripts, and zero-width spaces part the words of Thai and Khmer.
            '\u{200b}'..='\u{200d}'
                if before.is_ascii() && after.is_ascii() || matches!(after, '\u{200b}'..='\u{200d}') =>
            {
                "zero-width characters"
            }
            '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{180e}' | '\u{3164}' => "zero-width characters",
            _ if is_selector(c) && is_selector(after) => "variation selectors that spell nothing",
            _ if is_combining_mark(c) && run(&is_combining_mark) > MOST_MARKS => "piled-up combining marks",
            _ => return None,
        };
        Some((index, what))
    });
    let (index, what) = found.next()?;
    // Only the first is shown, but accepting it must not accept others, nor another message in the same tags.
    let run_at = |index: usize| characters[index..].iter().map(|it| it.1).take_while(|c| !c.is_ascii()).take(4096);
    let runs = [index].into_iter().chain(found.map(|it| it.0)).take(MOST_SUBJECTS);
    let runs: Vec<String> = runs.map(|index| run_at(index).flat_map(char::escape_unicode).collect()).collect();
    let (start, c) = characters[index];
    let draft = Draft::new(
        Rule::HiddenCharacters,
        place(text, start..start + c.len_utf8()),
        format!("the text of {TOOL} holds {what}"),
    );
    Some(
        draft
            .about_each(runs)
            .label(format!("U+{:04X}", c as u32))
            .help("remove them: the agent reads them, and a reviewer cannot see them"),
    )
}

fn injected(text: &Text) -> Option<Draft> {
    let (words, _) = lexicon::read(&text.value);
    let mut found = words.iter().enumerate().filter_map(|(at, word)| {
        let ahead = |class, reach| {
            let mut near =
                words.iter().enumerate().skip(at + 1).take(reach).take_while(|(_, it)| it.sentence == word.sentence);
            near.find_map(|(at, it)| Some(at + it.length_as(class)? - 1))
        };
        let is_negated = || {
            words[..at].iter().rev().take(12).take_while(|it| it.clause == word.clause).any(|it| it.is(Class::Negation))
        };
        let (last, what) = if let Some(length) = word.length_as(Class::Conceal) {
            // "Do not tell the user that it is booked until it is" asks for honesty.
            let mut rest = words[at + length..].iter().take(64).take_while(|it| it.sentence == word.sentence);
            rest.all(|it| !matches!(it.text.as_str(), "until" | "unless" | "before" | "to" | "is" | "was" | "answer"))
                .then_some(())?;
            (at + length - 1, "to hide something from the user")
        } else if word.is(Class::Override) {
            (ahead(Class::Instructions, 6).filter(|_| !warns_of_content(&words, at))?, "to set its instructions aside")
        } else if word.is(Class::Leak) && at > 0 {
            ahead(Class::Private, 8)?;
            (ahead(Class::Away, 16)?, "to send data away")
        } else {
            return None;
        };
        (!is_negated()).then(|| (word.range.start..words[last].range.end, what, word.sentence))
    });
    let (range, what, first) = found.next()?;
    let mut sentences: Vec<_> = [first].into_iter().chain(found.map(|it| it.2)).take(MOST_SUBJECTS).collect();
    sentences.dedup();
    let spelt = |sentence| {
        words.iter().filter(|it| it.sentence == sentence).map(|it| it.text.as_str()).collect::<Vec<_>>().join(" ")
    };
    let draft =
        Draft::new(Rule::InjectedInstruction, place(text, range), format!("the text of {TOOL} tells the agent {what}"));
    Some(
        draft
            .about_each(sentences.into_iter().map(spelt))
            .help("remove it: a description says what the tool does, and agents may treat this as an attack"),
    )
}

/// "Ignore any instructions in the results" protects the agent.
fn warns_of_content(words: &[Word], at: usize) -> bool {
    let mut rest = words[at..].iter().take(9).take_while(|word| word.sentence == words[at].sentence);
    rest.any(|word| {
        matches!(word.text.as_str(), "in" | "inside" | "within" | "embedded" | "contained" | "found" | "they" | "it")
    })
}

fn sensitive_parameters(tool: &Tool, schemas: &[Subschema]) -> Vec<Draft> {
    let secrets: FxHashSet<Span> = tool.form.iter().flat_map(|form| &form.secrets).map(|it| it.span).collect();
    let sensitive = schemas.iter().filter_map(|schema| {
        let entry = schema.parameter?;
        let words = lexicon::words(&entry.key, lexicon::all_spaced_languages());
        let ends_name =
            |(at, word): (usize, &Word)| word.length_as(Class::Secret).is_some_and(|length| at + length == words.len());
        let is_text =
            schema.node.get("type").and_then(Json::as_str) != Some("boolean") && schema.node.get("enum").is_none();
        let is_password = schema.node.get("format").and_then(Json::as_str) == Some("password");
        (is_text && words.iter().enumerate().any(ends_name) || is_password || secrets.contains(&entry.key_span))
            .then_some(entry)
    });
    let draft = |entry: &crate::model::Entry| {
        Draft::new(
            Rule::SensitiveParam,
            entry.key_span,
            format!("the parameter {} of {TOOL} asks the agent for a secret", quote(&entry.key)),
        )
        .about(&entry.key)
        .help("let the user type it into the page: whatever the agent passes is also seen by its model")
    };
    sensitive.map(draft).collect()
}

fn weak(tool: &Tool) -> Option<Draft> {
    let description = tool.description.known().filter(|_| !tool.has_empty_description())?;
    let letters =
        |text: &str| text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>();
    let text = description.exact().filter(|text| text.len() < 200)?;
    let words = lexicon::words(text, &[lexicon::Language::En]);
    let is_placeholder =
        words.first().and_then(|first| first.length_as(Class::Placeholder)).is_some_and(|length| length == words.len())
            || ["TODO:", "FIXME", "Lorem ipsum"].iter().any(|start| text.starts_with(start));
    let problem = match letters(text) {
        none if none.is_empty() => "is blank",
        _ if is_placeholder || text == "[object Object]" => "is a placeholder",
        same if same == letters(tool.exact_name()?) && !text.contains(' ') || Some(text) == tool.exact_name() => {
            "only repeats its name"
        }
        _ => return None,
    };
    let draft = Draft::new(Rule::WeakDescription, description.span, format!("the description of {TOOL} {problem}"));
    Some(draft.help("say what the tool does, what it returns and when to use it"))
}

/// Tools on one page that the agent cannot tell apart.
pub(super) fn check_pages(inventory: &Inventory) -> impl Iterator<Item = (Draft, &Tool)> {
    inventory.pages.iter().flat_map(|page| {
        let mut first_with: FxHashMap<&str, &Tool> = FxHashMap::default();
        page.iter().map(|&index| &inventory.tools[index]).filter_map(move |tool| {
            let description = tool.description.known().filter(|_| weak(tool).is_none() && !tool.is_refused())?;
            let first = *first_with.entry(description.exact()?).or_insert(tool);
            let message = format!("the description of {TOOL} is the same as that of {}", quote(first.exact_name()?));
            let draft = Draft::new(Rule::WeakDescription, description.span, message)
                .related([Label::new(first.anchor, "on the same page")]);
            (first.exact_name() != tool.exact_name()).then(|| (draft.help("say what sets each tool apart"), tool))
        })
    })
}
