//! What the effects of `execute` amount to, judged by their kind and by the words in their subject.

use super::lexicon::{self, Class, Language, Word};
use crate::model::{Behaviour, Effect, EffectKind, Label, Method, quote};

/// An effect that is more than logging, analytics, a cache or a sign-in.
pub struct Action<'d> {
    pub effect: &'d Effect,
    words: Vec<Word>,
}

pub fn of(behaviour: &Behaviour) -> Vec<Action<'_>> {
    behaviour.effects.iter().map(Action::new).filter(|action| !action.has(Class::Bookkeeping)).collect()
}

impl<'d> Action<'d> {
    pub fn new(effect: &'d Effect) -> Self {
        // A host's name and a query string say nothing about what is done.
        let path = effect
            .subject
            .split_once("://")
            .map_or(effect.subject.as_str(), |(_, rest)| rest.split_once('/').map_or("", |it| it.1));
        let path =
            if matches!(effect.kind, EffectKind::Request(_)) { path.split('?').next().unwrap_or(path) } else { path };
        Self { effect, words: lexicon::words(path, &[Language::En]) }
    }

    pub fn has(&self, class: Class) -> bool {
        self.words.iter().any(|word| word.is(class))
    }

    /// A verb of this class that cannot be a noun.
    fn says(&self, class: Class) -> bool {
        self.words.iter().any(|word| word.is(class) && !word.is(Class::Noun))
    }

    fn is_question(&self) -> bool {
        self.says(Class::Read) || self.has(Class::Fact)
    }

    /// It changes stored data, whatever the tool says of itself.
    pub fn surely_writes(&self) -> bool {
        match self.effect.kind {
            EffectKind::Request(Method::Put | Method::Patch | Method::Delete) | EffectKind::Payment => true,
            EffectKind::Mutation => !self.is_question(),
            EffectKind::Request(Method::Post) | EffectKind::ServerAction => {
                [Class::Commit, Class::Erase, Class::Write, Class::Finish].into_iter().any(|class| self.says(class))
                    && !self.is_question()
            }
            _ => false,
        }
    }

    /// It changes data if the tool is one that says it does. Searches use POST too, and state may be only a view's.
    pub fn may_write(&self) -> bool {
        match self.effect.kind {
            EffectKind::Request(Method::Post) | EffectKind::ServerAction | EffectKind::Submit => !self.is_question(),
            EffectKind::Storage | EffectKind::State | EffectKind::Variable => !self.has(Class::Screen),
            EffectKind::Call => {
                let is_deal = self.first_word_is(&[Class::Finish]) && self.has(Class::Deal);
                (is_deal || self.first_word_is(&[Class::Stores, Class::Commit, Class::Erase]))
                    && !self.has(Class::Screen)
            }
            _ => self.surely_writes(),
        }
    }

    pub fn changes_view(&self) -> bool {
        match self.effect.kind {
            EffectKind::Navigation | EffectKind::Display | EffectKind::Submit => true,
            EffectKind::State => !self.words.is_empty(),
            EffectKind::Variable => self.has(Class::Screen),
            EffectKind::Call => self.first_word_is(&[Class::View]),
            _ => false,
        }
    }

    fn first_word_is(&self, classes: &[Class]) -> bool {
        self.words.first().is_some_and(|word| classes.iter().any(|class| word.is(*class)))
    }

    pub fn is_consequential(&self) -> bool {
        let is_final = || {
            self.has(Class::Outcome) && !self.has(Class::Prepare)
                || self.says(Class::Erase)
                || self.says(Class::Finish) && self.has(Class::Deal)
        };
        match self.effect.kind {
            EffectKind::Payment => true,
            _ if self.has(Class::Scratch) || self.is_question() => false,
            EffectKind::Request(Method::Post) | EffectKind::ServerAction | EffectKind::Mutation => is_final(),
            EffectKind::Request(Method::Delete) => self.has(Class::Deal) || self.has(Class::Foreign),
            _ => false,
        }
    }

    pub fn label(&self) -> Label {
        let subject = self.effect.subject.trim();
        let about = |link: &str| if subject.is_empty() { String::new() } else { format!(" {link} {}", quote(subject)) };
        let message = match self.effect.kind {
            EffectKind::Request(method) => format!("sends {}{}", method.name(), about("to")),
            EffectKind::OpenRequest => "fetches whatever address it is given".to_owned(),
            EffectKind::Mutation => "writes to the server here".to_owned(),
            EffectKind::ServerAction => format!("calls the server action {}", quote(subject)),
            EffectKind::Storage => format!("writes to storage{}", about("under")),
            EffectKind::State | EffectKind::Variable => "changes state here".to_owned(),
            EffectKind::Submit => "submits a form here".to_owned(),
            EffectKind::Payment => "starts a payment here".to_owned(),
            EffectKind::Navigation => "navigates here".to_owned(),
            EffectKind::Display => "changes the page here".to_owned(),
            EffectKind::Call => format!("calls {}", quote(subject)),
        };
        Label::new(self.effect.span, message)
    }
}
