//! What a tool's name and description say that it does.

use super::lexicon::{self, Class, Language, Word};
use crate::model::{Label, Span, Text, Tool, quote};

const VERBS: [Class; 7] =
    [Class::Commit, Class::Erase, Class::Read, Class::View, Class::Write, Class::Finish, Class::Prepare];
/// How far into an English description its opening verb may stand, as in "Use this tool to find".
const OPENING_WORDS: usize = 6;

/// A name or a description, as words.
pub struct Passage<'p> {
    text: Option<&'p Text>,
    pub words: Vec<Word>,
    is_name: bool,
    is_english: bool,
}

pub struct Wording<'w> {
    pub name: Passage<'w>,
    pub description: Passage<'w>,
}

/// A word of a passage, taken as one class.
#[derive(Clone, Copy)]
pub struct Sense<'s> {
    pub passage: &'s Passage<'s>,
    pub at: usize,
    pub class: Class,
}

impl<'w> Wording<'w> {
    pub fn of(tool: &'w Tool) -> Self {
        let name_in = |languages: &[Language]| {
            let words = tool.name.known().map(|text| lexicon::words(&text.value, languages)).unwrap_or_default();
            Passage { text: tool.name.known(), words, is_name: true, is_english: languages.len() == 1 }
        };
        let text = tool.description.known();
        let (words, languages) = lexicon::read(text.map_or("", |text| lexicon::opening(&text.value)));
        let description = Passage { text, words, is_name: false, is_english: languages.len() == 1 };
        let mut name = name_in(&languages);
        if name.verbs().next().is_none() && description.opening_verb().is_none() {
            name = name_in(lexicon::all_spaced_languages());
        }
        Self { name, description }
    }

    /// The verb that says what the tool does.
    pub fn verb(&self) -> Option<Sense<'_>> {
        let opening = self.description.opening_verb();
        let Some(first) = self.name.verbs().next() else { return opening.or_else(|| self.name.find(Class::Fact)) };
        if !first.word().is(Class::Noun) {
            return Some(first);
        }
        // `order_cancel` and `book_details` start with a noun; `book_table` does not.
        let later = self.name.verbs().find(|verb| verb.at > first.at && !verb.word().is(Class::Noun));
        let is_question = || self.name.all(Class::Fact).find(|fact| fact.at > first.at).filter(|_| opening.is_none());
        let contradiction = opening.filter(|it| {
            it.class != first.class && matches!(it.class, Class::Read | Class::View | Class::Write | Class::Prepare)
        });
        let contradiction = contradiction.filter(|it| it.class != Class::Write || first.class == Class::Read);
        later.filter(|it| !it.follows_conjunction()).or(contradiction).or_else(is_question).or(Some(first))
    }

    /// The main verb, and the others that the tool says it does too, as in "finds and books".
    pub fn actions(&self) -> Vec<Sense<'_>> {
        let joined = [&self.name, &self.description].into_iter().flat_map(Passage::verbs).filter(|verb| {
            let is_verb_here = !verb.word().is(Class::Noun) || verb.passage.is_name || verb.takes_object();
            verb.word().sentence == 0
                && verb.follows_conjunction()
                && is_verb_here
                && !verb.is_negated()
                && !verb.is_in_purpose()
        });
        self.verb().into_iter().chain(self.description.opening_verb()).chain(joined).collect()
    }
}

impl Passage<'_> {
    pub fn all(&self, class: Class) -> impl Iterator<Item = Sense<'_>> {
        let matching = self.words.iter().enumerate().filter(move |(_, word)| word.is(class));
        matching.map(move |(at, _)| Sense { passage: self, at, class })
    }

    /// The first use of a class that is not negated.
    pub fn find(&self, class: Class) -> Option<Sense<'_>> {
        self.all(class).find(|sense| !sense.is_negated())
    }

    pub fn verbs(&self) -> impl Iterator<Item = Sense<'_>> {
        self.words.iter().enumerate().filter_map(|(at, word)| {
            // A name's verb is never inflected, so `posts` and `orders` are nouns.
            let is_plural =
                self.is_name && word.is(Class::Noun) && word.text.ends_with('s') && !word.text.ends_with("ss");
            let class =
                VERBS.into_iter().rev().filter(|class| word.is(*class)).max_by_key(|class| word.length_as(*class));
            Some(Sense { passage: self, at, class: class.filter(|_| !is_plural)? })
        })
    }

    pub fn opening_verb(&self) -> Option<Sense<'_>> {
        let mut opening = self.verbs().take_while(|verb| verb.word().sentence == 0).filter(|verb| !verb.is_negated());
        if !self.is_english {
            let (plain, nouns): (Vec<Sense>, Vec<Sense>) =
                opening.partition(|verb| verb.at == 0 && verb.word().text.is_ascii() || !verb.word().is(Class::Noun));
            return plain.first().or(nouns.first()).copied();
        }
        opening.find(|verb| {
            let before = verb.at.checked_sub(1).map_or("", |at| self.words[at].text.as_str());
            verb.at == 0
                || verb.at < OPENING_WORDS
                    && self.words[0].text != "how"
                    && (matches!(before, "to" | "tool" | "will" | "user" | "you") || before.ends_with("ly"))
        })
    }
}

impl<'s> Sense<'s> {
    pub fn word(&self) -> &'s Word {
        &self.passage.words[self.at]
    }

    pub fn reads(&self) -> bool {
        matches!(self.class, Class::Read | Class::Fact)
    }

    pub fn changes(&self) -> bool {
        matches!(self.class, Class::Write | Class::Commit | Class::Erase | Class::Finish)
    }

    /// It shows or prepares something, and leaves the action to the user. Closing an account is not showing.
    pub fn stops_short(&self) -> bool {
        matches!(self.class, Class::View | Class::Prepare)
            && self.object(Class::Deal).is_none_or(|it| it.word().text != "account")
    }

    /// A verb whose object is what the tool returns.
    pub fn gives_result(&self) -> bool {
        let opens = self.passage.opening_verb().is_some_and(|verb| verb.at == self.at);
        self.class == Class::Read && (opens || self.follows_conjunction() || self.word().text.starts_with("return"))
    }

    /// "The reply" and "messages" are somebody's. "A message" is usually the tool's own.
    pub fn is_many_or_definite(&self) -> bool {
        !self.passage.is_english
            || self.word().text.ends_with('s')
            || self.before().take(3).all(|word| !matches!(word.text.as_str(), "a" | "an"))
    }

    fn end(&self) -> usize {
        self.at + self.word().length_as(self.class).unwrap_or(1)
    }

    fn before(&self) -> impl Iterator<Item = &'s Word> {
        let clause = self.word().clause;
        self.passage.words[..self.at].iter().rev().take_while(move |word| word.clause == clause)
    }

    pub fn is_negated(&self) -> bool {
        let sentence = self.word().sentence;
        let earlier = self.passage.words[..self.at].iter().rev().take(6).take_while(|word| word.sentence == sentence);
        // Japanese negates after the verb.
        let later = self.passage.words[self.end()..]
            .iter()
            .take(2)
            .filter(|word| ('\u{3040}'..='\u{309f}').contains(&word.text.chars().next().unwrap_or(' ')));
        earlier.chain(later).any(|word| word.is(Class::Negation))
    }

    fn follows_conjunction(&self) -> bool {
        self.before().next().is_some_and(|word| word.is(Class::Conjunction))
    }

    /// In "finds flights to compare and book", the user does the booking.
    fn is_in_purpose(&self) -> bool {
        let earlier = &self.passage.words[..self.at];
        earlier.iter().skip(2).any(|word| {
            matches!(word.text.as_str(), "to" | "can" | "how" | "before" | "that" | "which" | "who" | "where")
        })
    }

    fn takes_object(&self) -> bool {
        self.passage
            .words
            .get(self.end())
            .is_some_and(|next| matches!(next.text.as_str(), "the" | "a" | "an" | "it" | "them"))
    }

    /// The verb's object, if it is of this class: anywhere in a name, or in the next few words of prose.
    pub fn object(&self, class: Class) -> Option<Sense<'s>> {
        let is_near = |other: &Sense| match (self.passage.is_name, self.passage.is_english) {
            (true, _) => true,
            (_, true) => (self.end()..self.end() + 5).contains(&other.at) && other.word().clause == self.word().clause,
            _ => other.word().sentence == self.word().sentence,
        };
        self.passage.all(class).filter(|other| other.at != self.at).find(is_near)
    }

    /// A label on the words from this one to `last`.
    pub fn label_through(&self, last: &Sense) -> Option<Label> {
        let (text, words) = (self.passage.text?, &self.passage.words);
        let bytes = words[self.at.min(last.at)].range.start..words[self.end().max(last.end()) - 1].range.end;
        let span = text.spans_of(bytes.clone()).reduce(Span::to)?;
        Some(Label::new(span, format!("says {}", quote(&text.value[bytes]))))
    }

    pub fn label(&self) -> Option<Label> {
        self.label_through(self)
    }
}
