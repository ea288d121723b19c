use super::{Remedy, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub message: String,
}

/// What is at fault. A baseline that accepts a finding accepts it for these only.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// An origin, a parameter, a key or the like.
    Named(String),
    /// Code whose value is not known.
    Written(Span),
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    /// Every tool that has this fault: several when they share a constant or a wrapper.
    pub tools: Vec<String>,
    pub subjects: Vec<Subject>,
    pub message: String,
    pub help: String,
    /// The text to change.
    pub span: Span,
    /// What the readable report underlines: `span`, or the part of it that is at fault.
    pub mark: Label,
    pub related: Vec<Label>,
    /// Places that take part without showing the fault, such as the call that registers the tool.
    pub notes: Vec<Label>,
    /// The measured value, when a budget is passed.
    pub length: Option<usize>,
    pub remedy: Option<Remedy>,
}

impl Label {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}

impl Finding {
    pub fn other_places(&self) -> impl Iterator<Item = &Label> {
        self.related.iter().chain(&self.notes)
    }

    pub fn spans_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        let labels = self.related.iter_mut().chain(&mut self.notes).chain([&mut self.mark]);
        labels.map(|label| &mut label.span).chain([&mut self.span])
    }
}
