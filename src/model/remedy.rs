use super::Span;

/// A change that would mend a finding. It says what to do, and leaves the spelling to whoever has the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Replace a literal with a boolean. It is safe when the browser reads the same value as before.
    Boolean {
        span: Span,
        value: bool,
    },
    /// Replace a string literal that stands in an array.
    ListedString {
        span: Span,
        value: String,
    },
    RenameKey {
        span: Span,
        name: &'static str,
    },
    /// Add `key: true` to a tool's annotations, and remove the `misplaced` property that said so.
    AddHint {
        site: HintSite,
        key: &'static str,
        value: bool,
        misplaced: Option<Span>,
    },
    /// Move the property at `span` out of the tool, into a new second argument of `call`.
    MoveToOptions {
        span: Span,
        tool: Span,
        call: Span,
    },
    /// Read `modelContext` from `document` in this expression.
    UseDocument {
        span: Span,
    },
}

/// Where a hint can be written for one tool alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HintSite {
    /// The tool has no `annotations`. This is the key of its description.
    Beside(Span),
    /// The value of its `annotations`.
    Annotations(Span),
}
