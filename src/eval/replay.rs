//! Tasks are run in one order, but a page may run them in any. A task that read something which a later one wrote is
//! run again, and then sees that write too. So is a call that was passed over because it only repeated earlier ones.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::budget::{CHEAP_CALL, MOST_REPEATS};
use super::schedule::Job;
use super::{Condition, Evaluator, Item, Kind, ObjectId, Reason, Value};
use crate::model::Span;

#[derive(Default)]
pub(super) struct Replays<'a> {
    records: Vec<Record<'a>>,
    /// How many of them there were when the program last waited.
    before_wait: usize,
    /// Indexes of the records whose jobs are running.
    recording: Vec<usize>,
    /// For the hash of each variable and property, the records that read it.
    readers: FxHashMap<u64, SmallVec<[usize; 2]>>,
    /// For the hash of a function with its arguments, how many costly calls in a row found nothing.
    repeats: FxHashMap<u64, usize>,
    /// The calls that stand for those which were passed over.
    last_calls: std::collections::VecDeque<Job<'a>>,
}

struct Record<'a> {
    job: Job<'a>,
    /// What is made after this time is the job's own.
    start: u32,
    is_stale: bool,
    /// It went stale before the program next waited, so its first run saw a state that it never meets.
    is_outdated: bool,
    was_replayed: bool,
}

/// A variable or a property.
#[derive(Clone, Copy, Hash)]
pub(super) enum Location<'l> {
    Variable(u32, &'l str),
    Property(ObjectId, &'l str),
    /// The elements of a list, or the set of an object's keys.
    Contents(ObjectId),
}

impl<'a> Evaluator<'a> {
    /// Runs `run`, and notes what it reads on behalf of `job`.
    pub(super) fn recorded<T>(&mut self, job: Job<'a>, run: impl FnOnce(&mut Self) -> T) -> T {
        // What a replay starts is started again by the next one.
        if job.follows_replay() {
            return run(self);
        }
        let start = self.next_time();
        self.replays.recording.push(self.replays.records.len());
        self.replays.records.push(Record { job, start, is_stale: false, is_outdated: false, was_replayed: false });
        let result = run(self);
        self.replays.recording.pop();
        result
    }

    pub(super) fn note_read(&mut self, location: Location, born: u32) {
        let Replays { records, recording, readers, .. } = &mut self.replays;
        for &index in recording.iter().filter(|&&it| born < records[it].start) {
            let readers = readers.entry(FxBuildHasher.hash_one(location)).or_default();
            readers.extend((!readers.iter().rev().take(recording.len()).any(|&it| it == index)).then_some(index));
        }
    }

    pub(super) fn note_object_read(&mut self, id: ObjectId, key: Option<&str>) {
        let (born, is_plain) =
            (self.object(id).born, !matches!(self.object(id).kind, Kind::Array(_) | Kind::Set(_) | Kind::Map(_)));
        match key {
            Some(key) if is_plain => self.note_read(Location::Property(id, key), born),
            // Looking up a method, such as `push`, reads none of a list.
            Some(key) if key != "length" && key != "size" && !key.starts_with(|c: char| c.is_ascii_digit()) => {}
            _ => self.note_read(Location::Contents(id), born),
        }
    }

    /// The calls that are waiting may go on now.
    pub(super) fn note_wait(&mut self) {
        self.replays.before_wait = self.replays.records.len();
    }

    pub(super) fn note_written(&mut self, location: Location, born: u32) {
        self.mark_readers(location);
        // What a call writes after waiting may also come after a later write, which would hide it.
        if self.waiting_call().is_some() {
            self.note_read(location, born);
        }
    }

    fn mark_readers(&mut self, location: Location) {
        let Replays { records, recording, readers, before_wait, .. } = &mut self.replays;
        let Some(readers) = (!readers.is_empty()).then(|| readers.get_mut(&FxBuildHasher.hash_one(location))).flatten()
        else {
            return;
        };
        // A job sees its own writes, unless it is a handler that may run again.
        readers.retain(|&mut index| {
            let is_stale = !recording.contains(&index) || records[index].job.may_repeat();
            records[index].is_stale |= is_stale;
            records[index].is_outdated |= is_stale && index >= *before_wait;
            !is_stale
        });
    }

    /// An application renders or saves after every event. Such a call may or may not happen, and does the same each
    /// time but for the state that it meets, so a last run with the state of all stands for the rest.
    pub(super) fn unless_repeated(
        &mut self,
        id: ObjectId,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        span: Span,
        run: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        if self.is_probing() || self.path().next().is_none() || !self.is_statement(span) {
            return run(self);
        }
        let mut hasher = FxBuildHasher.build_hasher();
        for option in [this].into_iter().chain(arguments.iter().map(|it| &it.value)).flat_map(Value::options) {
            let text = if let Value::String(text) = option { text.with_holes_as("\0") } else { Default::default() };
            (id, option.object(), text, option.number().map(f64::to_bits), option.truthiness()).hash(&mut hasher);
        }
        let (key, steps, finds) = (hasher.finish(), self.budget.steps(), self.budget.finds());
        if let Some(count) = self.replays.repeats.get_mut(&key).filter(|it| **it >= MOST_REPEATS) {
            *count += 1;
            if *count == MOST_REPEATS + 1 {
                let again = Some(Condition::Repeated(self.arena.cause(Reason::Changes, span)));
                let job = self.within(again, |it| it.call_as_job(Value::Object(id), this, arguments));
                self.replays.last_calls.push_back(job);
            }
            self.note_unseen_code();
            self.may_throw();
            return self.arena.opaque(Reason::Limit, span);
        }
        let result = run(self);
        if self.budget.finds() == finds && self.budget.steps() > steps + CHEAP_CALL {
            *self.replays.repeats.entry(key).or_default() += 1;
        }
        result
    }

    pub(super) fn take_last_call(&mut self) -> Option<Job<'a>> {
        self.replays.last_calls.pop_front()
    }

    /// The jobs that must run again.
    pub(super) fn take_stale_jobs(&mut self) -> Vec<Job<'a>> {
        let (mut stale, mut seen) = (Vec::new(), FxHashSet::default());
        let Replays { records, recording, .. } = &mut self.replays;
        for (index, record) in
            records.iter_mut().enumerate().filter(|(index, it)| it.is_stale && !recording.contains(index))
        {
            self.coverage.replayed.extend(record.is_outdated.then_some(index));
            // A handler is given unknown values, so one replay of it stands for all.
            if !std::mem::replace(&mut record.was_replayed, true)
                && record.job.handler().is_none_or(|it| seen.insert(it))
            {
                stale.push(record.job.clone());
            }
        }

        stale
    }

    /// The running call that has waited and that nothing awaits. If it is replayed, what it sees now is out of date.
    pub fn waiting_call(&self) -> Option<usize> {
        let index = *self.replays.recording.last()?;
        (self.replays.records[index].job.is_call() && self.has_waited()).then_some(index)
    }
}
