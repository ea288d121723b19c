//! A file that has been read. It is parsed on first use.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};
use std::sync::atomic::{self, AtomicBool};
use std::sync::{Arc, OnceLock};

use super::{Source, links};
use crate::model::FileId;
use crate::panics;
use crate::paths;
use crate::syntax::ir::Module;
use crate::syntax::{self, Language};

pub struct File {
    pub id: FileId,
    pub path: PathBuf,
    pub language: Language,
    pub source: Source,
    /// Whether it lies under a path that was named.
    pub is_target: bool,
    module: OnceLock<Arc<Module>>,
    /// Indexes into the module's imports, sorted.
    pub(super) imports_by_ending: OnceLock<Vec<(links::Ending, usize)>>,
    has_panicked: AtomicBool,
}

/// By path.
impl Ord for File {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { paths::order(&self.path, &other.path) }
    }
}

impl PartialOrd for File {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for File {}

impl File {
    pub(super) fn new(id: FileId, path: &Path, language: Language, source: Source, is_target: bool) -> Arc<Self> {
        let (module, imports_by_ending, has_panicked) = Default::default();
        Arc::new(Self {
            id,
            path: path.to_owned(),
            language,
            source,
            is_target,
            module,
            imports_by_ending,
            has_panicked,
        })
    }

    pub fn module(&self) -> &Arc<Module> {
        let parse = |text| syntax::parse(self.id, text, self.language);
        self.module.get_or_init(|| Arc::new(self.contain(|| parse(&self.source.text)).unwrap_or_else(|| parse(""))))
    }

    /// A panic in the work becomes one of the project's errors, and the other files are still checked.
    pub fn contain<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let result = panics::contain(work);
        self.has_panicked.fetch_or(result.is_none(), atomic::Ordering::Relaxed);
        result
    }

    pub(super) fn has_panicked(&self) -> bool {
        self.has_panicked.load(atomic::Ordering::Relaxed)
    }

    pub fn has_outside_comments(&self, word: &str) -> bool {
        memchr::memmem::find_iter(self.source.text.as_bytes(), word).any(|at| !self.module().is_in_comment(at))
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}
