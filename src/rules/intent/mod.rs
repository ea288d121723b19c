//! Judges what a tool does, from its words and its actions. Each verdict is its evidence, and no evidence is no verdict.

mod effects;
pub mod lexicon;
mod wording;

use crate::model::{EffectKind, Label, Method, Tool};
use effects::Action;
use lexicon::Class;
use wording::{Sense, Wording};

pub struct Intent {
    pub reads_only: Vec<Label>,
    /// It changes data, and not only the view.
    pub writes: Vec<Label>,
    pub consequential: Verdict,
    pub untrusted: Verdict,
    /// It changes anything at all on the user's behalf.
    pub acts: Vec<Label>,
    pub user_data: Vec<Label>,
}

#[derive(Default)]
pub struct Verdict {
    pub evidence: Vec<Label>,
    /// Enough to doubt an author who says otherwise.
    pub is_strong: bool,
}

struct Judge<'j> {
    tool: &'j Tool,
    wording: &'j Wording<'j>,
    /// The verbs that say what it does, the main one first.
    verbs: Vec<Sense<'j>>,
    actions: Vec<Action<'j>>,
}

impl Intent {
    pub fn of(tool: &Tool) -> Self {
        let wording = Wording::of(tool);
        let judge = Judge { tool, wording: &wording, verbs: wording.actions(), actions: effects::of(&tool.behaviour) };
        let writes = judge.writes();
        let said =
            judge.verbs.iter().find(|verb| verb.changes()).filter(|_| !judge.says_it_reads()).and_then(Sense::label);
        let personal =
            || wording.name.find(Class::Personal).or_else(|| wording.description.find(Class::Personal))?.label();
        Self {
            reads_only: judge.reads_only().into_iter().collect(),
            consequential: judge.consequential(),
            untrusted: judge.untrusted(),
            acts: if writes.is_empty() { said.into_iter().collect() } else { writes.clone() },
            user_data: personal().filter(|_| judge.says_it_reads()).into_iter().collect(),
            writes,
        }
    }
}

impl Judge<'_> {
    fn says_it_reads(&self) -> bool {
        self.verbs.first().is_some_and(Sense::reads)
    }

    fn reads_only(&self) -> Option<Label> {
        let description = &self.wording.description;
        let is_storing = |action: &Action| action.effect.kind == EffectKind::Storage && !self.makes_requests();
        if self.actions.iter().any(|action| action.surely_writes() || action.changes_view() || is_storing(action)) {
            return None;
        }
        if let Some(harmless) =
            description.find(Class::Harmless).filter(|_| !self.verbs.first().is_some_and(Sense::changes))
        {
            return harmless.label();
        }
        let is_plain = self.verbs.iter().all(Sense::reads) && description.find(Class::Shows).is_none();
        let calls_writer =
            self.actions.iter().any(|action| action.effect.kind == EffectKind::Call && action.may_write());
        let is_get = |action: &Action| action.effect.kind == EffectKind::Request(Method::Get);
        match self.verbs.first().filter(|_| is_plain && !calls_writer) {
            Some(verb) => verb.label(),
            None if self.verbs.is_empty()
                && is_plain
                && self.tool.behaviour.is_complete
                && self.actions.iter().all(is_get) =>
            {
                self.tool.behaviour.sources.first().map(|source| Action::new(source).label())
            }
            None => None,
        }
    }

    fn makes_requests(&self) -> bool {
        self.actions.iter().any(|action| matches!(action.effect.kind, EffectKind::Request(_)))
    }

    fn writes(&self) -> Vec<Label> {
        let is_about_view = self.wording.name.find(Class::Screen).is_some();
        let said = self.verbs.first().filter(|verb| verb.changes() && !is_about_view);
        let sure = self.actions.iter().find(|action| action.surely_writes());
        let is_unexplained_storage = |action: &&Action| {
            action.effect.kind == EffectKind::Storage && self.verbs.is_empty() && !self.makes_requests()
        };
        let likely = self
            .actions
            .iter()
            .filter(|action| action.may_write())
            .find(|action| said.is_some() || is_unexplained_storage(action));
        // With no body to read, the name and the description must agree.
        let is_plain = |verb: &Sense| {
            matches!(verb.class, Class::Commit | Class::Erase)
                || verb.class == Class::Write && verb.word().is(Class::Stores)
        };
        let is_said_twice = self.verbs.len() > 1
            && self.verbs.iter().take(2).all(is_plain)
            && self.wording.name.verbs().next().is_some();
        let is_harmless = self.tool.behaviour.is_complete
            && !self.tool.behaviour.calls_outside
            && !self.actions.iter().any(Action::may_write);
        let said = said.filter(|_| sure.or(likely).is_some() || is_said_twice && !is_harmless).and_then(Sense::label);
        sure.or(likely).map(Action::label).into_iter().chain(said).collect()
    }

    fn consequential(&self) -> Verdict {
        let (name, description) = (&self.wording.name, &self.wording.description);
        let stops_short =
            self.verbs.iter().take(2).any(Sense::stops_short) || description.find(Class::Reversible).is_some();
        let is_passive = self.says_it_reads() || self.verbs.first().is_some_and(Sense::stops_short);
        let permanent = description.find(Class::Permanent).filter(|_| !is_passive).and_then(|it| it.label());
        let is_scratch = name.find(Class::Scratch).is_some() && name.find(Class::Outcome).is_none();
        let is_quiet = |action: &&Action| {
            action.effect.kind != EffectKind::Payment
                && (is_passive || stops_short || is_scratch && !action.has(Class::Money))
        };
        let done = self.actions.iter().filter(|action| action.is_consequential()).find(|action| !is_quiet(action));
        let said = self.said_consequential().filter(|_| !stops_short && !is_scratch && !self.only_shows());
        let is_paid = done.is_some_and(|action| {
            action.effect.kind == EffectKind::Payment || action.has(Class::Money) && said.is_some()
        });
        let is_strong = is_paid || permanent.is_some() && (said.is_some() || done.is_some());
        Verdict { evidence: said.into_iter().chain(permanent).chain(done.map(Action::label)).collect(), is_strong }
    }

    fn said_consequential(&self) -> Option<Label> {
        let main = self.verbs.first()?;
        let is_joined_in_name = |verb: &&Sense| std::ptr::eq(verb.passage, main.passage) && verb.at > main.at;
        let own = self.verbs.iter().filter(|verb| !main.reads() || is_joined_in_name(verb));
        own.filter(|verb| verb.object(Class::Scratch).is_none() || verb.word().is(Class::Money)).find_map(|verb| {
            if matches!(verb.class, Class::Commit | Class::Erase) {
                return verb.label();
            }
            verb.object(Class::Deal)
                .filter(|_| verb.word().is(Class::Finish))
                .and_then(|deal| verb.label_through(&deal))
        })
    }

    /// The whole body was read, and all that it does is to move to another page.
    fn only_shows(&self) -> bool {
        let is_navigation = |action: &Action| action.effect.kind == EffectKind::Navigation;
        self.tool.behaviour.is_complete
            && self.actions.iter().any(is_navigation)
            && self.actions.iter().all(|it| is_navigation(it) || it.effect.kind == EffectKind::Display)
    }

    fn untrusted(&self) -> Verdict {
        let Wording { name, description } = self.wording;
        let is_returned = |said: &Sense| {
            self.says_it_reads()
                || description
                    .all(Class::Read)
                    .any(|verb| verb.at < said.at && verb.word().sentence == said.word().sentence)
        };
        let outright =
            description.all(Class::Others).find(|it| !it.is_negated() && is_returned(it)).and_then(|it| it.label());
        let sources: Vec<Action> = self.tool.behaviour.sources.iter().map(Action::new).collect();
        let open = sources.iter().find(|action| action.effect.kind == EffectKind::OpenRequest).map(Action::label);

        let is_own = name.find(Class::Own).is_some()
            || description.all(Class::Own).any(|own| own.at < 12 && own.word().clause == 0);
        let is_the_verb = |noun: &Sense| {
            self.verbs.first().is_some_and(|verb| std::ptr::eq(verb.passage, noun.passage) && verb.at == noun.at)
        };
        let in_name = name.all(Class::Foreign).find(|noun| self.says_it_reads() && !is_the_verb(noun));
        let objects = description
            .verbs()
            .filter(|verb| verb.gives_result() && !verb.is_negated())
            .filter_map(|verb| verb.object(Class::Foreign));
        let in_description = objects.into_iter().find(Sense::is_many_or_definite);
        let is_read = |action: &&Action| {
            action.effect.kind == EffectKind::Request(Method::Get)
                && action.has(Class::Foreign)
                && !action.has(Class::Own)
        };
        let fetched = sources.iter().find(is_read).map(Action::label);
        // A result that is written out in the source is the site's own text.
        let is_fixed = self.tool.behaviour.knows_every_output
            && self.tool.behaviour.outputs.iter().all(|it| it.text.len() > 200)
            && self.tool.behaviour.is_complete;
        let implied = in_name
            .or(in_description)
            .and_then(|noun| noun.label())
            .into_iter()
            .chain(fetched)
            .filter(|_| !is_own && !is_fixed);
        let is_strong = outright.is_some() || open.is_some();
        let evidence: Vec<Label> = outright.into_iter().chain(open).chain(implied).collect();
        Verdict { is_strong: is_strong || evidence.len() > 1, evidence: evidence.into_iter().take(2).collect() }
    }
}
