//! Judges what a tool does. Each verdict is its evidence, and no evidence means no verdict.

use super::lexicon::Class;
use super::wording::{Sense, Wording};
use crate::model::{Label, Tool};

pub struct Intent {
    pub reads_only: Vec<Label>,
    pub consequential: Vec<Label>,
    pub untrusted: Vec<Label>,
    /// It changes something on the user's behalf.
    pub acts: Vec<Label>,
    pub user_data: Vec<Label>,
}

impl Intent {
    pub fn of(tool: &Tool) -> Self {
        let wording = Wording::of(tool);
        let deeds = wording.deeds();
        let is_change =
            |deed: &&Sense| matches!(deed.class, Class::Write | Class::Commit | Class::Erase | Class::Finish);
        let reads = deeds.first().filter(|verb| matches!(verb.class, Class::Read | Class::Fact));
        let acts = deeds.iter().find(is_change).filter(|_| reads.is_none());
        let personal = || wording.name.find(Class::Personal).or_else(|| wording.description.find(Class::Personal));
        Self {
            reads_only: reads
                .filter(|_| says_only_reads(&wording, &deeds))
                .and_then(Sense::label)
                .into_iter()
                .collect(),
            consequential: says_consequential(&wording, &deeds).into_iter().collect(),
            untrusted: says_untrusted(&wording, reads.is_some()).into_iter().collect(),
            acts: acts.and_then(Sense::label).into_iter().collect(),
            user_data: reads.and_then(|_| personal()?.label()).into_iter().collect(),
        }
    }
}

fn says_only_reads(wording: &Wording, deeds: &[Sense]) -> bool {
    let description = &wording.description;
    description.find(Class::Harmless).is_some()
        || deeds.iter().all(|deed| matches!(deed.class, Class::Read | Class::Fact))
            && description.find(Class::Shows).is_none()
}

fn says_consequential(wording: &Wording, deeds: &[Sense]) -> Option<Label> {
    let (main, description) = (deeds.first()?, &wording.description);
    let stops_short = |deed: &Sense| {
        matches!(deed.class, Class::View | Class::Prepare)
            && deed.object(Class::Deal).is_none_or(|it| it.word().text != "account")
    };
    let permanent = description
        .find(Class::Permanent)
        .filter(|_| !matches!(main.class, Class::Read | Class::Fact) && !stops_short(main));
    if let Some(permanent) = permanent {
        return permanent.label();
    }
    if deeds.iter().take(2).any(stops_short)
        || description.find(Class::Reversible).is_some()
        || wording.name.find(Class::Scratch).is_some_and(|_| main.class != Class::Commit || main.word().text == "send")
    {
        return None;
    }
    let is_asked = matches!(main.class, Class::Read | Class::Fact);
    let candidates = deeds
        .iter()
        .filter(|deed| !is_asked || deed.passage.words.len() == wording.name.words.len() && deed.at > main.at);
    candidates
        .filter(|deed| {
            deed.object(Class::Scratch).is_none_or(|_| deed.class == Class::Commit && deed.word().text != "send")
        })
        .find_map(|deed| {
            if matches!(deed.class, Class::Commit | Class::Erase) {
                return deed.label();
            }
            deed.object(Class::Deal)
                .filter(|_| deed.word().is(Class::Finish))
                .and_then(|deal| deed.label_through(&deal))
        })
}

fn says_untrusted(wording: &Wording, reads: bool) -> Option<Label> {
    let Wording { name, description } = wording;
    let returns_text = |said: &Sense| {
        reads
            || description
                .all(Class::Read)
                .any(|verb| verb.at < said.at && verb.word().sentence == said.word().sentence)
    };
    if let Some(others) = description.all(Class::Others).find(|it| !it.is_negated() && returns_text(it)) {
        return others.label();
    }
    let is_own = name.find(Class::Own).is_some()
        || description.all(Class::Own).any(|own| own.at < 8 && own.word().sentence == 0);
    let in_name =
        name.all(Class::Foreign).find(|noun| wording.verb().is_none_or(|verb| verb.word().range != noun.word().range));
    let in_description = || description.opening_verb().filter(|verb| verb.class == Class::Read)?.object(Class::Foreign);
    in_name.or_else(in_description).filter(|_| reads && !is_own)?.label()
}
