//! JSON as `JSON.stringify` would give it, with spans and unknown parts.

use serde_json::Value;

use super::{Gap, Span, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Json {
    pub span: Span,
    pub kind: JsonKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JsonKind {
    Null,
    Bool(bool),
    Number(f64),
    String(Text),
    /// With a gap there may be more items.
    Array(Vec<Json>, Option<Gap>),
    /// With a gap there may be more entries.
    Object(Entries, Option<Gap>),
    Unknown(Gap),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: String,
    pub key_span: Span,
    pub value: Json,
}

/// The entries of an object, in their order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entries {
    list: Vec<Entry>,
    /// Indexes into `list`, sorted by key. Empty for the usual small object, which is searched instead.
    by_key: Box<[usize]>,
}

impl FromIterator<Entry> for Entries {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        const MOST_UNINDEXED: usize = 32;
        let list: Vec<Entry> = entries.into_iter().collect();
        let mut by_key: Box<[usize]> = (0..list.len()).filter(|_| list.len() > MOST_UNINDEXED).collect();
        by_key.sort_by_key(|&index| &list[index].key);
        Self { list, by_key }
    }
}

impl Json {
    pub fn entries(&self) -> &[Entry] {
        if let JsonKind::Object(entries, _) = &self.kind { &entries.list } else { &[] }
    }

    pub fn items(&self) -> &[Json] {
        if let JsonKind::Array(items, _) = &self.kind { items } else { &[] }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        let JsonKind::Object(Entries { list, by_key }, _) = &self.kind else { return None };
        let first = by_key.partition_point(|&index| list[index].key.as_str() < key);
        let candidates = if by_key.is_empty() { list } else { std::slice::from_ref(&list[*by_key.get(first)?]) };
        candidates.iter().find(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn text(&self) -> Option<&Text> {
        if let JsonKind::String(text) = &self.kind { Some(text) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.text()?.exact()
    }

    /// True only when this is an object that is known not to have `key`.
    pub fn lacks(&self, key: &str) -> bool {
        matches!(self.kind, JsonKind::Object(_, None)) && self.get(key).is_none()
    }

    /// The first part that could not be worked out.
    pub fn gap(&self) -> Option<&Gap> {
        let mut members = self.items().iter().chain(self.entries().iter().map(|entry| &entry.value));
        self.own_gap().or_else(|| members.find_map(Json::gap))
    }

    pub fn add_gaps<'j>(&'j self, gaps: &mut Vec<&'j Gap>) {
        gaps.extend(self.own_gap());
        self.items().iter().chain(self.entries().iter().map(|entry| &entry.value)).for_each(|it| it.add_gaps(gaps));
    }

    /// A gap in this value itself, as opposed to one in its members.
    pub fn own_gap(&self) -> Option<&Gap> {
        match &self.kind {
            JsonKind::Null | JsonKind::Bool(_) | JsonKind::Number(_) => None,
            JsonKind::String(Text { gap, .. }) | JsonKind::Array(_, gap) | JsonKind::Object(_, gap) => gap.as_ref(),
            JsonKind::Unknown(gap) => Some(gap),
        }
    }

    /// The value without its unknown parts.
    pub fn known_parts(&self) -> Option<Value> {
        Some(match &self.kind {
            JsonKind::Null => Value::Null,
            JsonKind::Bool(value) => Value::Bool(*value),
            JsonKind::Number(number) if number.fract() == 0.0 && number.abs() < 1e18 => Value::from(*number as i64),
            JsonKind::Number(number) => Value::from(*number),
            JsonKind::String(text) => Value::from(text.exact()?),
            JsonKind::Array(items, _) => items.iter().filter_map(Json::known_parts).collect(),
            JsonKind::Object(entries, _) => {
                entries.list.iter().filter_map(|entry| Some((entry.key.clone(), entry.value.known_parts()?))).collect()
            }
            JsonKind::Unknown(_) => return None,
        })
    }

    /// The value at a JSON Pointer.
    pub fn pointer(&self, pointer: &str) -> Option<&Json> {
        pointer.split('/').skip(1).try_fold(self, |node, step| match &node.kind {
            JsonKind::Array(items, _) => items.get(step.parse::<usize>().ok()?),
            _ => node.get(&step.replace("~1", "/").replace("~0", "~")),
        })
    }
}
