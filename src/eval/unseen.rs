//! What is skipped makes unknown whatever it could have written.
//!
//! Lowering notes each function's writes. An object that one of them could reach is watched, and at the next moment at
//! which code may have run unseen, the place of that write gains an unknown value. The unknown names the write, so that
//! the host can have it followed if a tool turns out to depend on it.

use rustc_hash::FxHashSet;

use super::budget::{DEEPEST_HANDOVER, Work};
use super::{ANY_ELEMENT, Evaluator, Item, Kind, ObjectId, Origin, Presence, Reason, Unknown, Value};
use crate::model::Span;
use crate::syntax::ir::Name;
use crate::syntax::{Write, WriteKind};

#[derive(Default)]
pub(super) struct Unseen<'a> {
    /// The latest time at which code may have run without being followed.
    pub latest: u32,
    watches: Vec<Watch<'a>>,
    /// Indexes of the watches whose objects may have changed since their writes were applied.
    armed: Vec<usize>,
    /// Indexes of the watches of the global object, of which each module may have one.
    global_watches: Vec<usize>,
    loosened_lists: Vec<ObjectId>,
    known: FxHashSet<(ObjectId, *const Write)>,
}

#[derive(Clone, Copy)]
struct Watch<'a> {
    root: ObjectId,
    writes: &'a [Write],
    /// For `this`: the class or object literal whose methods count.
    within: Option<Span>,
    is_armed: bool,
}

impl<'a> Evaluator<'a> {
    /// Notes that any of the program's functions may have run by now.
    pub(super) fn note_unseen_code(&mut self) {
        if !self.is_probing() {
            self.unseen.latest = self.next_time();
            self.apply_unseen_writes();
        }
    }

    /// Applies the writes to what is older than the latest unseen code.
    pub(super) fn apply_unseen_writes(&mut self) {
        let mut armed = std::mem::take(&mut self.unseen.armed);
        let is_due = |index: &mut usize| self.object(self.unseen.watches[*index].root).born < self.unseen.latest;
        for index in armed.extract_if(.., is_due).collect::<Vec<_>>() {
            let Watch { root, writes, within, .. } = self.unseen.watches[index];
            self.charge(Work::Scan(writes.len()));
            for write in writes.iter().filter(|it| within.is_none_or(|span| span.contains(it.span))) {
                self.apply_write(root, write, &write.path, index);
            }
            self.unseen.watches[index].is_armed = false;
        }
        self.unseen.armed.append(&mut armed);
    }

    /// Watches the value that `name` has been given in a module, if the module may change it unseen.
    pub(super) fn watch(&mut self, module: usize, name: &str, value: &Value<'a>, within: Option<Span>) {
        let is_data = matches!(value, Value::Object(_) | Value::Union(_)) && !self.is_probing();
        let Some(writes) = is_data.then(|| self.modules.loaded[module].slice.unseen_writes.get(name)).flatten() else {
            return;
        };
        for root in value.options().iter().filter_map(Value::object) {
            if within.is_some() || self.unseen.known.insert((root, writes.as_ptr())) {
                self.unseen.armed.push(self.unseen.watches.len());
                self.unseen.global_watches.extend((root == self.heap.globals).then_some(self.unseen.watches.len()));
                self.unseen.watches.push(Watch { root, writes, within, is_armed: true });
                if self.object(root).born < self.unseen.latest {
                    self.apply_unseen_writes();
                }
            }
        }
    }

    /// A write that is run may replace what an unseen one had made unknown.
    pub(super) fn rearm(&mut self, id: ObjectId) {
        if let Some(index) =
            self.object(id).watch.filter(|&it| !std::mem::replace(&mut self.unseen.watches[it].is_armed, true))
        {
            self.unseen.armed.push(index);
        }
    }

    pub(super) fn rearm_global_writes(&mut self) {
        let Unseen { watches, armed, global_watches, .. } = &mut self.unseen;
        armed.extend(global_watches.iter().filter(|&&it| !std::mem::replace(&mut watches[it].is_armed, true)));
    }

    /// The value of a variable that was last written at `time`.
    pub(super) fn with_unseen_assignment(&self, value: Value<'a>, module: usize, name: &str, time: u32) -> Value<'a> {
        let writes =
            (time < self.unseen.latest).then(|| self.modules.loaded[module].slice.unseen_writes.get(name)).flatten();
        match writes.into_iter().flatten().find(|it| {
            it.path.is_empty()
                && (it.kind == WriteKind::Assigns || it.kind == WriteKind::Binds && value.object().is_none())
        }) {
            Some(write) => self.arena.union([value, self.arena.opaque(Reason::Written(write), write.span)], None),
            None => value,
        }
    }

    /// A probe measures the least that a function returns. For that, state keeps its first value unless a write names it.
    pub(super) fn without_unseen_writes(&self, value: Value<'a>) -> Value<'a> {
        let holds_object = value.options().iter().any(|it| it.object().is_some());
        let is_seen = |it: &Value| match it.unknown().map(Unknown::origin) {
            Some(Origin::Opaque(Reason::Written(write))) => write.kind == WriteKind::Assigns && !holds_object,
            _ => true,
        };
        match value.options() {
            [_] => value,
            options if options.iter().all(is_seen) || !options.iter().any(is_seen) => value,
            options => self.arena.union(options.iter().copied().filter(is_seen), None),
        }
    }

    /// The same for the elements that a list may have gained where it was handed over. Called before the first probe.
    pub(super) fn drop_unseen_elements(&mut self) {
        let is_unseen = |item: &Item| matches!(item.presence, Presence::Many(cause) if matches!(cause.origin(), Origin::Opaque(Reason::Written(it)) if it.kind == WriteKind::HandsOver));
        for id in std::mem::take(&mut self.unseen.loosened_lists) {
            if let Kind::Array(items) = &mut self.object_mut(id).kind
                && !items.iter().all(is_unseen)
            {
                items.retain(|it| !is_unseen(it));
            }
        }
    }

    fn apply_write(&mut self, id: ObjectId, write: &'a Write, path: &'a [Option<Name>], watch: usize) {
        self.heap.objects[id.0].watch = Some(watch);
        let cause = self.arena.cause(Reason::Written(write), write.span);
        match (path, write.kind) {
            ([], WriteKind::Assigns) => {}
            // What the platform and other scripts put on the global object is not known anyway.
            ([] | [None, ..], _) if id == self.heap.globals => {}
            ([], WriteKind::Mutates) => self.loosen(id, cause, 0),
            ([], WriteKind::HandsOver | WriteKind::Binds) => self.loosen(id, cause, DEEPEST_HANDOVER),
            // A template reads through a ref, whose one property holds the object.
            ([Some(key), ..], WriteKind::Binds) if !self.object(id).properties.contains_key(key) => {
                self.stored_objects(id, None).into_iter().for_each(|it| self.loosen(it, cause, DEEPEST_HANDOVER))
            }
            ([Some(key)], WriteKind::Assigns | WriteKind::Binds)
                if id != self.heap.globals || self.object(id).properties.contains_key(key) =>
            {
                self.add_option(id, key, cause.into())
            }
            ([key, rest @ ..], _) => self
                .stored_objects(id, key.as_deref())
                .into_iter()
                .for_each(|it| self.apply_write(it, write, rest, watch)),
        }
    }

    /// The objects under one key, or under any.
    fn stored_objects(&mut self, id: ObjectId, key: Option<&str>) -> Vec<ObjectId> {
        let object = self.object(id);
        let items: Vec<Value> = match (&object.kind, key) {
            (_, Some(key)) => object.properties.get(key).map(|it| it.cell.value).into_iter().collect(),
            (Kind::Array(items) | Kind::Set(items), _) => items.iter().map(|it| it.value).collect(),
            (Kind::Map(entries), _) => entries.iter().map(|(_, it)| it.value).collect(),
            _ => object.properties.iter().map(|(_, it)| it.cell.value).collect(),
        };
        self.charge(Work::Scan(items.len()));
        items.iter().flat_map(Value::options).filter_map(Value::object).collect()
    }

    /// An object that is given to code which is not read. It keeps its values, but any may have been replaced or added.
    pub fn hand_over(&mut self, value: &Value<'a>, cause: Unknown<'a>) {
        value.options().iter().filter_map(Value::object).for_each(|id| self.loosen(id, cause, DEEPEST_HANDOVER));
    }

    /// Lets an object have other contents, and so too the objects in it down to `depth`.
    pub(super) fn loosen(&mut self, id: ObjectId, cause: Unknown<'a>, depth: usize) {
        let is_cause = |it: Option<&Unknown<'a>>| it.is_some_and(|it| it.is_same(&cause));
        let element = Item {
            value: self.get(&cause.into(), ANY_ELEMENT, cause.span()),
            span: cause.span(),
            presence: Presence::Many(cause),
        };
        let object = &mut self.heap.objects[id.0];
        match &mut object.kind {
            Kind::Array(items) | Kind::Set(items) if !items.iter().rev().any(|it| is_cause(it.presence.cause())) => {
                items.push(element);
                self.unseen.loosened_lists.push(id);
            }
            Kind::Map(entries) if !entries.iter().rev().any(|(_, it)| is_cause(it.presence.cause())) => {
                entries.push((cause.into(), element))
            }
            Kind::Plain if !is_cause(object.rest.as_ref()) => {
                object.rest = Some(
                    object
                        .rest
                        .map_or(cause, |old| Unknown::made_from(self.arena, [cause.into(), old.into()], cause.span())),
                );
                let is_primitive = |value: &Value| value.options().iter().all(|it| it.object().is_none());
                let keys: Vec<&str> =
                    object.properties.iter().filter(|(_, it)| is_primitive(&it.cell.value)).map(|it| it.0).collect();
                keys.into_iter().for_each(|key| self.add_option(id, key, cause.into()));
            }
            _ => return,
        }
        if depth > 0 && self.afford(Work::Step) {
            self.stored_objects(id, None).into_iter().for_each(|inner| self.loosen(inner, cause, depth - 1));
        }
    }
}
