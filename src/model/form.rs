use super::{Label, Span};

/// What a form tool has beyond its schema.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Form {
    /// The `toolautosubmit` attribute, with its value if that is known.
    pub autosubmit: Option<(Span, Option<String>)>,
    /// It has a submit button, or a part that could not be read.
    pub can_submit: bool,
    /// Its password and card fields.
    pub secrets: Vec<Label>,
    /// The `toolparamdescription` of each hidden input, labelled with the input's name.
    pub exposed_hidden: Vec<Label>,
    pub losses: Vec<(Span, Loss)>,
}

/// Something that the browser leaves out of a form's schema in silence.
#[derive(Clone, Debug, PartialEq)]
pub enum Loss {
    Unnamed,
    SharedName { name: String, other: Span },
    File,
    ReadOnly,
    DescriptionOnMember { name: String },
    DescriptionOnLabel,
}
