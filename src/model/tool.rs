//! A tool as the browser receives it, whatever defined it.

use super::{Behaviour, Form, Gap, HintSite, Json, Label, Span, Text, parse_origin};

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub source: Source,
    /// Where the name is written, or else the registration.
    pub anchor: Span,
    /// The object that the author wrote, before any wrapper.
    pub definition: Span,
    /// The calls that register it.
    pub registrations: Vec<Span>,
    pub name: Field<Text>,
    pub title: Field<Text>,
    pub description: Field<Text>,
    pub input_schema: Field<Json>,
    pub hints: Hints,
    /// Nothing when a hint written in its definition would go to other tools too.
    pub hint_site: Option<HintSite>,
    pub exposed_to: Field<Vec<Exposure>>,
    pub wrapper: Wrapper,
    /// Reasons for the browser to throw a `TypeError`.
    pub faults: Vec<Fault>,
    /// Values in the schema that JSON turns into something else.
    pub changed_values: Vec<ChangedValue>,
    /// Keys that the browser does not read.
    pub ignored_keys: Vec<IgnoredKey>,
    pub clash: Option<Clash>,
    pub behaviour: Behaviour,
    pub form: Option<Form>,
    /// Fields into which text flows that others control, each with its source.
    pub tainted: Vec<(&'static str, Label)>,
    /// The effect or mount hook that registers it and never removes it, with the call.
    pub leak: Option<(Span, Span)>,
    /// The registering call, if nothing awaits it or catches its failure.
    pub unhandled_call: Option<Span>,
    /// A manifest entry with the name of a tool that a script defines.
    pub mirrors_script: bool,
    /// An earlier version looks the same to an agent, so this one is checked but not listed.
    pub is_repeat: bool,
    pub guess: Option<Guess>,
}

/// What was assumed in order to read a tool. Its findings are then at most warnings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guess {
    /// It has the shape of a tool, and lies near a registration that could not be followed.
    Shape,
    /// The receiver of this call is taken for `modelContext`.
    Receiver(Span),
    /// A part of it is in a file that only ends as the path of this import does.
    Import(Span),
}

#[derive(PartialEq, Eq, Hash)]
pub struct Face<'t> {
    pub texts: [Option<&'t str>; 2],
    pub schema: Option<serde_json::Value>,
    pub hints: [Option<bool>; 4],
    pub origins: std::collections::BTreeSet<&'t str>,
    pub unknown: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Script,
    Form,
    Manifest,
    /// Seen in a running page.
    Page,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Field<T> {
    #[default]
    Absent,
    Known(T),
    Unknown(Gap),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    ReadOnly,
    Consequential,
    Untrusted,
    Debugging,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hints(pub [Field<HintValue>; 4]);

#[derive(Clone, Debug, PartialEq)]
pub struct HintValue {
    /// After conversion to a boolean.
    pub value: bool,
    pub span: Span,
    /// What was written, when it is not a boolean.
    pub written_as: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exposure {
    pub origin: Text,
    /// Reached only in a branch that tests for a development build.
    pub development_only: bool,
    /// Where it comes from, if others choose it and no allow-list checks it.
    pub unchecked_source: Option<Label>,
}

/// What stands between the author's object and the browser.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wrapper {
    pub library: Option<String>,
    /// Hints that the library cannot pass on.
    pub blocked_hints: Vec<Hint>,
    /// The package that blocks them from in front of the browser, whichever way the tool is registered.
    pub blocking_polyfill: Option<&'static str>,
    /// The library makes the schema itself, so the author cannot describe its parameters.
    pub infers_schema: bool,
    /// The project's own wrapper, when it builds the tool with no way to pass hints.
    pub hintless_wrapper: Option<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub field: &'static str,
    pub span: Span,
    pub kind: FaultKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FaultKind {
    Missing,
    WrongType { found: String, expected: &'static str },
    Unserialisable(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangedValue {
    pub span: Span,
    pub written: &'static str,
    pub becomes: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IgnoredKey {
    pub key: String,
    pub span: Span,
    /// The key with its value.
    pub property: Span,
    pub place: Place,
    /// The value as a boolean, when that is known.
    pub truthy: Option<bool>,
    /// The value's own keys, when it is an object.
    pub inner_keys: Vec<String>,
    /// The value is `null`, `[]` or `{}`, so nothing is lost with it.
    pub is_empty: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Tool,
    Annotations,
    Options,
    /// Written on the definition and left out by the wrapper at this span.
    DroppedBy(Span),
}

/// An earlier registration that is certain to hold the name still.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clash {
    /// The anchor of the tool that holds the name.
    pub holder: Span,
    pub first: Span,
    pub second: Span,
}

impl Tool {
    pub const LONGEST_NAME: usize = 128;

    pub fn new(source: Source, definition: Span) -> Self {
        Self {
            source,
            anchor: definition,
            definition,
            registrations: Vec::new(),
            name: Field::Absent,
            title: Field::Absent,
            description: Field::Absent,
            input_schema: Field::Absent,
            hints: Hints::default(),
            hint_site: None,
            exposed_to: Field::Absent,
            wrapper: Wrapper::default(),
            faults: Vec::new(),
            changed_values: Vec::new(),
            ignored_keys: Vec::new(),
            clash: None,
            behaviour: Behaviour::default(),
            form: None,
            tainted: Vec::new(),
            leak: None,
            unhandled_call: None,
            mirrors_script: false,
            is_repeat: false,
            guess: None,
        }
    }

    pub fn exact_name(&self) -> Option<&str> {
        self.name.known()?.exact()
    }

    /// A registration whose name could not be worked out. It is checked, but not listed as a tool.
    pub fn is_unresolved(&self) -> bool {
        self.name.text_gap().is_some()
    }

    pub fn is_name_character(c: char) -> bool {
        c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-')
    }

    pub fn has_invalid_name(&self) -> bool {
        self.name.known().is_some_and(|name| {
            name.exact() == Some("")
                || name.value.len() > Self::LONGEST_NAME
                || !name.value.chars().all(Self::is_name_character)
        })
    }

    pub fn has_empty_description(&self) -> bool {
        let is_scripted = self.form.is_none() && self.source != Source::Manifest;
        is_scripted && self.description.known().and_then(Text::exact) == Some("")
    }

    pub fn exposures(&self) -> &[Exposure] {
        self.exposed_to.known().map_or(&[], Vec::as_slice)
    }

    /// Whether the browser would refuse to register it.
    pub fn is_refused(&self) -> bool {
        let bad_origin = |entry: &Exposure| entry.origin.exact().is_some_and(|origin| parse_origin(origin).is_err());
        !self.faults.is_empty()
            || self.has_invalid_name()
            || self.has_empty_description()
            || self.exposures().iter().any(bad_origin)
            || self.clash.is_some_and(|clash| clash.holder != self.anchor)
    }

    /// Each field that is not known in full, with the reason.
    pub fn gaps(&self) -> Vec<(&'static str, &Gap)> {
        let origin_gap = || self.exposures().iter().find_map(|entry| entry.origin.gap.as_ref());
        let fields = [
            ("name", self.name.text_gap()),
            ("title", self.title.text_gap()),
            ("description", self.description.text_gap()),
            ("inputSchema", self.input_schema.gap().or_else(|| self.input_schema.known()?.gap())),
            ("annotations", self.hints.0.iter().find_map(Field::gap)),
            ("exposedTo", self.exposed_to.gap().or_else(origin_gap)),
        ];
        fields.into_iter().filter_map(|(field, gap)| Some((field, gap?))).collect()
    }

    /// The gaps of every field, of which one may have several.
    pub fn all_gaps(&self) -> Vec<&Gap> {
        let mut gaps: Vec<&Gap> = self.gaps().into_iter().map(|(_, gap)| gap).collect();
        gaps.extend(self.hints.0.iter().filter_map(Field::gap));
        gaps.extend(self.exposures().iter().filter_map(|entry| entry.origin.gap.as_ref()));
        self.input_schema.known().into_iter().for_each(|schema| schema.add_gaps(&mut gaps));
        gaps
    }

    /// What an agent is told of the tool beside its name, as far as that is known.
    pub fn face(&self) -> Face<'_> {
        Face {
            texts: [&self.title, &self.description].map(|field| field.known().and_then(Text::exact)),
            schema: self.input_schema.known().and_then(Json::known_parts),
            hints: Hint::ALL.map(|hint| self.hints.value(hint)),
            origins: self.exposures().iter().filter_map(|entry| entry.origin.exact()).collect(),
            unknown: self.gaps().into_iter().map(|(field, _)| field).collect(),
        }
    }

    /// The places that make up this tool.
    pub fn spans(&self) -> Vec<Span> {
        let texts = [&self.name, &self.description].into_iter().filter_map(Field::known);
        let mut spans = vec![self.anchor, self.definition];
        spans.extend(&self.registrations);
        spans.extend(texts.flat_map(|text| &text.pieces).map(|piece| piece.literal.span));
        spans.extend(self.input_schema.known().map(|schema| schema.span));
        spans
    }
}

impl Exposure {
    pub fn identity(&self) -> (Span, String, bool) {
        (self.origin.span, self.origin.value.clone(), self.origin.gap.is_some())
    }
}

impl<T> Field<T> {
    pub fn known(&self) -> Option<&T> {
        if let Field::Known(value) = self { Some(value) } else { None }
    }

    pub fn gap(&self) -> Option<&Gap> {
        if let Field::Unknown(gap) = self { Some(gap) } else { None }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Field::Absent)
    }
}

impl Field<Text> {
    pub fn text_gap(&self) -> Option<&Gap> {
        self.gap().or_else(|| self.known()?.gap.as_ref())
    }
}

impl Hint {
    pub const ALL: [Hint; 4] = [Hint::ReadOnly, Hint::Consequential, Hint::Untrusted, Hint::Debugging];
    /// The three that Chrome's security guidance asks for.
    pub const GUIDED: [Hint; 3] = [Hint::ReadOnly, Hint::Consequential, Hint::Untrusted];

    pub fn key(self) -> &'static str {
        match self {
            Hint::ReadOnly => "readOnlyHint",
            Hint::Consequential => "consequentialHint",
            Hint::Untrusted => "untrustedContentHint",
            Hint::Debugging => "debugging",
        }
    }

    pub fn from_key(key: &str) -> Option<Hint> {
        Hint::ALL.into_iter().find(|hint| hint.key() == key)
    }
}

impl Hints {
    pub fn get(&self, hint: Hint) -> &Field<HintValue> {
        &self.0[hint as usize]
    }

    pub fn set(&mut self, hint: Hint, value: Field<HintValue>) {
        self.0[hint as usize] = value;
    }

    pub fn value(&self, hint: Hint) -> Option<bool> {
        self.get(hint).known().map(|hint| hint.value)
    }
}
