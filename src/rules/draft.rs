//! A finding before it has a level, and before it is merged with the same finding on other tools.

use super::Rule;
use crate::model::{Label, Remedy, Span, Subject};

/// Stands in a message for the tools that have the fault. It cannot come from the user, whose text is escaped.
pub const TOOL: char = '\0';

pub struct Draft {
    pub rule: Rule,
    pub span: Span,
    pub subjects: Vec<Subject>,
    pub message: String,
    pub help: String,
    pub mark: Label,
    pub related: Vec<Label>,
    pub notes: Vec<Label>,
    pub length: Option<usize>,
    pub remedy: Option<Remedy>,
}

impl Draft {
    pub fn new(rule: Rule, span: Span, message: impl Into<String>) -> Self {
        let (related, notes) = Default::default();
        Self {
            rule,
            span,
            subjects: Vec::new(),
            message: message.into(),
            help: String::new(),
            mark: Label::new(span, ""),
            related,
            notes,
            length: None,
            remedy: None,
        }
    }

    /// Names what is at fault. Baselines store it, so it must stay the same in later releases.
    pub fn about(mut self, subject: impl Into<String>) -> Self {
        self.subjects.push(Subject::Named(subject.into()));
        self
    }

    pub fn about_each(self, subjects: impl IntoIterator<Item = impl Into<String>>) -> Self {
        subjects.into_iter().fold(self, Self::about)
    }

    /// The same for what has no name: the code that the finding points at.
    pub fn about_code(mut self) -> Self {
        self.subjects.push(Subject::Written(self.span));
        self
    }

    pub fn label(self, message: impl Into<String>) -> Self {
        Self { mark: Label::new(self.span, message), ..self }
    }

    pub fn related(mut self, labels: impl IntoIterator<Item = Label>) -> Self {
        self.related.extend(labels);
        self
    }

    pub fn length(self, length: usize) -> Self {
        Self { length: Some(length), ..self }
    }

    pub fn remedy(self, remedy: impl Into<Option<Remedy>>) -> Self {
        Self { remedy: remedy.into(), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }
}

/// "a", "a and b", "a, b and c", and then "a, b, c and 4 more".
pub fn list(items: &[String]) -> String {
    const MOST: usize = 4;
    match items {
        [] => String::new(),
        [only] => only.clone(),
        _ if items.len() > MOST => format!("{} and {} more", items[..MOST - 1].join(", "), items.len() - (MOST - 1)),
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
    }
}
