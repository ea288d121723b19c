use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

/// Why a run cannot be done as asked.
#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    pub help: Option<String>,
    pub place: Option<Box<Place>>,
}

/// The part of a configuration file that is at fault.
#[derive(Clone, Debug)]
pub struct Place {
    pub path: Box<Path>,
    pub text: String,
    pub range: Range<usize>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, place: None }
    }

    pub fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self::new(format!("cannot read {}: {cause}", path.display()))
    }

    pub fn with_help(self, help: Option<String>) -> Self {
        Self { help, ..self }
    }
}

/// "did you mean" for the candidate that is nearest to `written`, if one is near.
pub fn suggestion<'c>(written: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<String> {
    let plain = |text: &str| text.to_lowercase().replace('_', "-");
    // Each comparison takes the product of the two lengths, and a schema may have any number of faults and names.
    let candidates = candidates.into_iter().take(200).filter(|it| it.len().max(written.len()) <= 128);
    let scored = candidates.map(|it| (strsim::normalized_damerau_levenshtein(&plain(written), &plain(it)), it));
    let (_, nearest) = scored.filter(|(score, _)| *score >= 0.55).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!("did you mean `{nearest}`?"))
}
