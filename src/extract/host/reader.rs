//! Turns the arguments of a registration into a [`Tool`], converting them as WebIDL does.

use crate::eval::{Evaluator, Item, Kind, ObjectId, Slot, Snapshot, Value, Work};
use crate::extract::host::origins;
use crate::extract::libraries::{ExposurePlace, Library, Shape};
use crate::extract::schemas::zod;
use crate::extract::taint;
use crate::model::*;

const READ_KEYS: &[&str] = &["name", "title", "description", "inputSchema", "outputSchema", "annotations", "execute"];

pub struct Reader<'r, 'a> {
    pub evaluator: &'r mut Evaluator<'a>,
    pub library: &'a Library,
    pub source: Source,
    /// The second argument.
    pub options: Item<'a>,
}

/// A tool, with the values that later steps need.
pub struct Read<'a> {
    pub tool: Tool,
    pub object: Value<'a>,
    pub body: Value<'a>,
    /// The function without whose callers the name is only a default.
    pub default_in: Option<Span>,
}

/// The fields whose options make versions of a tool. The others are checked with all their options at once.
const VERSIONED_KEYS: [&str; 4] = ["title", "description", "inputSchema", "annotations"];
/// A field with more options than this is read by its longest, and counts as unknown.
const MOST_VERSIONS: usize = 32;

/// Which of a tool's several names, or else versions, is being read. Fields with as many options go with a name.
#[derive(Clone, Copy)]
struct Choice {
    index: usize,
    names: usize,
}

impl<'a> Reader<'_, 'a> {
    /// One tool for each object that the value may be, and for each name that it may have.
    pub fn read(&mut self, given: &Item<'a>) -> Vec<Read<'a>> {
        let value = if given.value.options().len() > 1 { given.value.present() } else { given.value };
        let mut tools = Vec::new();
        for option in value.options() {
            match option.object().filter(|&id| !matches!(self.evaluator.object(id).kind, Kind::Array(_))) {
                Some(id) => {
                    let name = self.evaluator.slot(id, "name", given.span).value.present();
                    let names = name.options().len();
                    let is_stopgap = |index: &usize| names > 1 && name.options()[*index].truthiness() == Some(false);
                    let versions = |key| versions_of(&self.evaluator.slot(id, key, given.span).value);
                    let count =
                        if names > 1 { names } else { VERSIONED_KEYS.map(versions).into_iter().fold(1, usize::max) };
                    let indexes = (0..count).filter(|index| !is_stopgap(index));
                    tools.extend(indexes.map(|index| self.read_object(id, Choice { index, names })));
                }
                None if value.options().len() > 1 && option.truthiness() == Some(false) => {}
                None => tools.push(self.read_other(option, given.span)),
            }
        }
        tools
    }

    fn read_other(&mut self, value: &Value<'a>, span: Span) -> Read<'a> {
        let mut tool = Tool::new(self.source, span);
        match value.unknown() {
            Some(unknown) => {
                let gap = unknown.explain();
                (tool.name, tool.description) = (Field::Unknown(gap.clone()), Field::Unknown(gap.clone()));
                tool.input_schema = Field::Unknown(gap.clone());
                tool.hints = Hints(std::array::from_fn(|_| Field::Unknown(gap.clone())));
            }
            None => self.wrong_type(&mut tool, "tool", &Item::one(*value, span), "one tool object"),
        }
        self.read_options(&mut tool, None);
        Read { tool, object: *value, body: Value::Undefined, default_in: None }
    }

    fn read_object(&mut self, id: ObjectId, choice: Choice) -> Read<'a> {
        let definition = self.evaluator.object(id).span;
        let mut tool = Tool::new(self.source, definition);
        tool.wrapper.blocked_hints = self.library.blocked_hints();
        tool.wrapper.infers_schema = self.library.shape == Shape::FormOptions;
        let [name, title, description, annotations] =
            ["name", "title", "description", "annotations"].map(|key| self.field(id, key, choice));
        tool.name = self.evaluator.text_of(&name.value, name.span);
        tool.title = self.evaluator.text_of(&title.value, title.span);
        tool.description = self.evaluator.text_of(&description.value, description.span);
        let texts = [("name", &name), ("description", &description)];
        tool.tainted =
            texts.iter().filter_map(|(field, item)| Some((*field, taint::outside_source(&item.value)?))).collect();
        tool.anchor = match &tool.name {
            Field::Known(name) => anchor_of(name),
            _ => Span { end: name.span.end.min(name.span.start + 200), ..name.span },
        };
        for (field, is_absent) in [("name", tool.name.is_absent()), ("description", tool.description.is_absent())] {
            if is_absent {
                tool.faults.push(Fault { field, span: tool.anchor, kind: FaultKind::Missing });
            }
        }
        if self.source == Source::Manifest {
            for (field, item) in [("name", &name), ("description", &description)] {
                if !matches!(item.value, Value::String(_) | Value::Undefined | Value::Unknown(_)) {
                    self.wrong_type(&mut tool, field, item, "a string");
                }
            }
        }
        let body = self.read_body(&mut tool, id, choice);
        self.read_schema(&mut tool, id, choice);
        self.read_hints(&mut tool, &annotations);
        self.read_options(&mut tool, Some(id));
        let is_read = |key: &str| {
            READ_KEYS.contains(&key)
                || self.library.schemas.iter().chain(&self.library.bodies).any(|known| known == key)
                || key == "exposedTo"
                    && matches!(self.library.exposure, ExposurePlace::Key | ExposurePlace::OptionsOrKey)
        };
        let others: Vec<Slot> =
            self.evaluator.slots(&Value::Object(id)).into_iter().filter(|it| !is_read(it.key)).collect();
        tool.ignored_keys.extend(ignored_keys(self.evaluator, others, Place::Tool));
        let all_names = self.evaluator.slot(id, "name", definition).value;
        let default_in = (choice.names > 1)
            .then(|| all_names.as_cause(self.evaluator.arena, definition).explain().uncalled_function())
            .flatten();
        Read { tool, object: Value::Object(id), body, default_in }
    }

    fn field(&mut self, id: ObjectId, key: &'a str, choice: Choice) -> Item<'a> {
        let Slot { value, span, .. } = self.evaluator.slot(id, key, self.evaluator.object(id).span);
        let present = value.present();
        match present.options() {
            options
                if choice.names > 1
                    && options.len() == choice.names
                    && (key == "name" || options.iter().all(|it| it.unknown().is_none())) =>
            {
                Item::one(options[choice.index], span)
            }
            options if choice.names == 1 && VERSIONED_KEYS.contains(&key) && versions_of(&value) > 1 => {
                Item::one(options[choice.index % options.len()], span)
            }
            [_] if key == "name" && !value.is_nullish() => Item::one(present, span),
            _ => Item::one(value, span),
        }
    }

    fn first_field(&mut self, id: ObjectId, keys: &'a [String], choice: Choice) -> Option<Item<'a>> {
        let fields: Vec<Item> = keys.iter().map(|key| self.field(id, key, choice)).collect();
        fields
            .into_iter()
            .filter(|it| !matches!(it.value, Value::Undefined))
            .min_by_key(|it| it.value.unknown().is_some())
    }

    fn read_body(&mut self, tool: &mut Tool, id: ObjectId, choice: Choice) -> Value<'a> {
        let Some(body) = self.first_field(id, &self.library.bodies, choice) else {
            if !self.library.bodies.is_empty() {
                tool.faults.push(Fault { field: "execute", span: tool.anchor, kind: FaultKind::Missing });
            }
            return Value::Undefined;
        };
        if self.evaluator.type_of(&body.value).is_some_and(|kind| kind != "function") {
            self.wrong_type(tool, "execute", &body, "a function");
        }
        body.value
    }

    fn read_schema(&mut self, tool: &mut Tool, id: ObjectId, choice: Choice) {
        if self.library.reads_fields {
            tool.input_schema = Field::Unknown(Gap::new("is made from the fields on the page", tool.anchor));
        }
        let Some(mut schema) = self.first_field(id, &self.library.schemas, choice) else { return };
        let is_native = self.library.modules.is_empty() && self.library.exposure == ExposurePlace::Options;
        if let Some(converted) = zod::convert_schema_or_shape(self.evaluator, &schema.value, schema.span) {
            schema.value = converted;
        }
        match (self.evaluator.type_of(&schema.value), &schema.value) {
            (_, Value::Null) if !is_native => return,
            (None, _) | (Some("object"), Value::Object(_)) => {}
            _ => return self.wrong_type(tool, "inputSchema", &schema, "an object"),
        }
        let mut snapshot = Snapshot::default();
        tool.input_schema = match snapshot.take(self.evaluator, &schema.value, schema.span) {
            None => Field::Absent,
            Some(Json { kind: JsonKind::Unknown(gap), .. }) => Field::Unknown(gap),
            Some(json) => Field::Known(json),
        };
        self.evaluator.charge(Work::Kept(snapshot.size));
        tool.changed_values = snapshot.changed;
        let unserialisable =
            |(span, cause)| Fault { field: "inputSchema", span, kind: FaultKind::Unserialisable(cause) };
        tool.faults.extend(snapshot.fatal.map(unserialisable));
    }

    fn read_hints(&mut self, tool: &mut Tool, annotations: &Item<'a>) {
        if self.library.read_only {
            tool.hints
                .set(Hint::ReadOnly, Field::Known(HintValue { value: true, span: tool.anchor, written_as: None }));
        }
        let given = annotations.value.present();
        if given.is_nullish() {
            return;
        }
        if self.evaluator.type_of(&given).is_some() && given.object().is_none() {
            return self.wrong_type(tool, "annotations", annotations, "an object");
        }
        for hint in Hint::ALL.into_iter().filter(|hint| !tool.wrapper.blocked_hints.contains(hint)) {
            let Slot { value, span, .. } = match given.object() {
                Some(id) => self.evaluator.slot(id, hint.key(), annotations.span),
                None => {
                    Slot::new(hint.key(), self.evaluator.get(&given, hint.key(), annotations.span), annotations.span)
                }
            };
            let is_boolean = value.options().iter().all(|it| it.is_boolean() || matches!(it, Value::Undefined));
            let field = match value.truthiness() {
                _ if matches!(value, Value::Undefined) => continue,
                Some(truthy) => {
                    let written_as = (!is_boolean).then(|| self.describe(&value));
                    Field::Known(HintValue { value: truthy, span, written_as })
                }
                None => Field::Unknown(value.as_cause(self.evaluator.arena, span).explain()),
            };
            tool.hints.set(hint, field);
        }
        let mut others = self.evaluator.slots(&given);
        if let Some(Kind::Array(items)) = self.evaluator.kind(&given) {
            let listed = |item: &Item<'a>| {
                Some(Slot::new(self.evaluator.arena.keep_text(item.value.exact()?), Value::True, item.span))
            };
            others = items.iter().filter_map(listed).collect();
        } else {
            others
                .retain(|slot| Hint::from_key(slot.key).is_none_or(|hint| tool.wrapper.blocked_hints.contains(&hint)));
        }
        tool.ignored_keys.extend(ignored_keys(self.evaluator, others, Place::Annotations));
    }

    fn read_options(&mut self, tool: &mut Tool, object: Option<ObjectId>) {
        let (options, place) = (self.options, self.library.exposure);
        let given = options.value.present();
        let mut exposed_to = Slot::new("exposedTo", Value::Undefined, options.span);
        let mut others = self.evaluator.slots(&given);
        if matches!(place, ExposurePlace::Options | ExposurePlace::OptionsOrKey) && !given.is_nullish() {
            match (given.object(), self.evaluator.kind(&given)) {
                (_, Some(Kind::Array(_))) => others = vec![Slot::new("[…]", given, options.span)],
                (Some(id), _) => {
                    exposed_to = self.evaluator.slot(id, "exposedTo", options.span);
                    others.retain(|slot| slot.key != "exposedTo");
                }
                _ if place == ExposurePlace::OptionsOrKey => {}
                _ if self.evaluator.type_of(&given).is_some() => {
                    self.wrong_type(tool, "options", &options, "an object")
                }
                _ => exposed_to.value = self.evaluator.get(&given, "exposedTo", options.span),
            }
        }
        if let Some(signal) = others.iter().find(|slot| slot.key == "signal" && place == ExposurePlace::Options) {
            let is_controller = signal.value.unknown().and_then(|it| it.parent()?.global()) == Some("AbortController")
                && signal.value.unknown().is_some_and(|it| it.member().is_none());
            if is_controller || self.evaluator.type_of(&signal.value).is_some_and(|kind| kind != "undefined") {
                self.wrong_type(tool, "signal", &Item::one(signal.value, signal.span), "an `AbortSignal`");
            }
        }
        others.retain(|slot| slot.key != "signal");
        tool.ignored_keys.extend(ignored_keys(self.evaluator, others, Place::Options));
        if let (Some(id), ExposurePlace::Key | ExposurePlace::OptionsOrKey, Value::Undefined) =
            (object, place, &exposed_to.value)
        {
            exposed_to = self.evaluator.slot(id, "exposedTo", options.span);
        }
        match origins::read(self.evaluator, &exposed_to.value, exposed_to.span) {
            Some(field) => tool.exposed_to = field,
            None => {
                self.wrong_type(tool, "exposedTo", &Item::one(exposed_to.value, exposed_to.span), "an array of origins")
            }
        }
    }

    fn wrong_type(&mut self, tool: &mut Tool, field: &'static str, found: &Item<'a>, expected: &'static str) {
        let kind = FaultKind::WrongType { found: self.describe(&found.value), expected };
        tool.faults.push(Fault { field, span: found.span, kind });
    }

    fn describe(&mut self, value: &Value<'a>) -> String {
        match (value, self.evaluator.kind(value)) {
            (Value::Undefined, _) => "missing".to_owned(),
            (Value::Null, _) => "`null`".to_owned(),
            (Value::False, _) => "`false`".to_owned(),
            (Value::True, _) => "`true`".to_owned(),
            (Value::Number(number), _) => format!("the number {}", crate::eval::format_number(number.get())),
            (Value::String(text), _) => format!("the string {}", quote(&format!("\"{}\"", text.with_holes_as("…")))),
            (Value::Unknown(unknown), _) => quote(&unknown.path()),
            (_, Some(Kind::Array(_))) => "an array".to_owned(),
            (_, Some(kind)) if kind.is_callable() => "a function".to_owned(),
            (Value::Object(_), _) => "an object".to_owned(),
            _ => "of another type".to_owned(),
        }
    }
}

/// How many versions of a tool the options of a field make. They make several only if each is known to be there.
fn versions_of(field: &Value) -> usize {
    let is_whole = |it: &Value| it.object().is_some() || it.exact().is_some_and(|text| !text.is_empty());
    Some(field.options()).filter(|it| it.len() <= MOST_VERSIONS && it.iter().all(is_whole)).map_or(1, <[_]>::len)
}

/// Where a name is written. Of `shop_${action}`, that is the part which this tool does not share with others.
pub fn anchor_of(name: &Text) -> Span {
    let own = name.pieces.iter().filter(|piece| piece.as_str().contains(char::is_alphabetic));
    let mut elsewhere = own.map(|piece| piece.literal.span).filter(|span| !name.span.contains(*span));
    match name.pieces.last() {
        Some(last) if name.span.contains(last.literal.span) && last.range.len() * 2 > name.value.len() => name.span,
        _ => elsewhere.next_back().unwrap_or(name.span),
    }
}

pub fn ignored_keys<'a>(evaluator: &mut Evaluator<'a>, slots: Vec<Slot<'a>>, place: Place) -> Vec<IgnoredKey> {
    let written = slots.into_iter().filter(|slot| !matches!(slot.value, Value::Undefined));
    let ignored = |slot: Slot<'a>| {
        let inner = slot.value.object().map(|id| evaluator.object(id).properties.keys().map(ToString::to_string));
        let inner_keys: Vec<String> = inner.into_iter().flatten().collect();
        let is_empty = match evaluator.kind(&slot.value) {
            Some(Kind::Array(items)) => items.is_empty(),
            kind => slot.value.is_nullish() || matches!(kind, Some(Kind::Plain)) && inner_keys.is_empty(),
        };
        IgnoredKey {
            key: slot.key.into(),
            span: slot.key_span,
            property: slot.key_span.to(slot.span),
            place,
            truthy: slot.value.truthiness(),
            inner_keys,
            is_empty,
        }
    };
    written.map(ignored).collect()
}
