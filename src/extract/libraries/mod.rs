//! The table of libraries that register tools, from `rules/libraries.toml` and the configuration.

pub mod frameworks;
pub mod helpers;
pub mod signal_form;

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::config::Config;
use crate::eval::{Evaluator, Invocation, Origin, Unknown, Value};
use crate::model::Hint;

/// What the packages that are modelled give for a call.
pub fn call<'a>(evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
    super::schemas::zod::convert_call(evaluator, call)
        .or_else(|| frameworks::call(evaluator, call))
        .or_else(|| helpers::call(evaluator, call))
}

/// Packages that keep `navigator.modelContext` alive.
pub const POLYFILLS: &[&str] =
    &["@mcp-b/global", "@mcp-b/webmcp-polyfill", "webmcp-polyfill", "initializeWebMCPPolyfill"];

/// What Nuxt's auto-imports are imported from, where a file spells them out.
pub const AUTO_IMPORTS: &str = "#imports";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Library {
    pub modules: Vec<String>,
    pub exports: Vec<String>,
    mention: Option<String>,
    pub shape: Shape,
    pub bodies: Vec<String>,
    pub schemas: Vec<String>,
    blocked: Vec<String>,
    pub read_only: bool,
    pub exposure: ExposurePlace,
    pub wraps: bool,
    pub reads_fields: bool,
    pub auto_import: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    Tool,
    Tools,
    Context,
    Positional,
    FormOptions,
    Remote,
    /// A configured wrapper: one tool or an array of them.
    #[serde(skip)]
    ToolOrTools,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum ExposurePlace {
    None,
    Options,
    Key,
    /// A configured wrapper may read either.
    #[serde(skip)]
    OptionsOrKey,
}

/// The browser's own `registerTool`.
pub static BROWSER: LazyLock<Library> =
    LazyLock::new(|| Library { exposure: ExposurePlace::Options, ..Library::default() });
pub static MANIFEST: LazyLock<Library> =
    LazyLock::new(|| Library { exposure: ExposurePlace::Key, bodies: Vec::new(), ..Library::default() });
/// An object that has the shape of a tool, on its way to a registration that could not be followed.
pub static UNSEEN: LazyLock<Library> =
    LazyLock::new(|| Library { modules: Vec::new(), ..Library::configured(String::new(), String::new()) });

static BUILT_IN: LazyLock<Vec<Library>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Table {
        library: Vec<Library>,
    }
    toml::from_str::<Table>(include_str!("../../../rules/libraries.toml")).expect("a test reads the table").library
});

impl Default for Library {
    fn default() -> Self {
        Self {
            modules: Vec::new(),
            exports: Vec::new(),
            mention: None,
            shape: Shape::Tool,
            bodies: vec!["execute".to_owned()],
            schemas: vec!["inputSchema".to_owned()],
            blocked: Vec::new(),
            read_only: false,
            exposure: ExposurePlace::None,
            wraps: false,
            reads_fields: false,
            auto_import: false,
        }
    }
}

impl Library {
    pub fn configured(module: String, export: String) -> Self {
        Self {
            modules: vec![module],
            exports: vec![export],
            shape: Shape::ToolOrTools,
            bodies: vec!["execute".to_owned(), "handler".to_owned()],
            exposure: ExposurePlace::OptionsOrKey,
            ..Self::default()
        }
    }

    /// Each name in its exports, of which `webmcp.register` has two.
    pub fn export_words(&self) -> impl Iterator<Item = &str> {
        self.exports.iter().flat_map(|export| export.split('.'))
    }

    pub fn blocked_hints(&self) -> Vec<Hint> {
        self.blocked.iter().filter_map(|key| Hint::from_key(key)).collect()
    }

    /// `address` is what follows the specifier's scheme, if it has one.
    fn is_from(&self, specifier: &str, address: Option<&str>) -> bool {
        self.modules.iter().any(|module| {
            let after =
                specifier.strip_prefix(module.as_str()).or_else(|| Some(address?.split_once(module.as_str())?.1));
            after.is_some_and(|after| after.is_empty() || after.starts_with(['/', '@']))
        })
    }
}

pub struct Libraries {
    configured: Vec<Library>,
    /// The last name in each export, which rules out nearly every call.
    names: FxHashSet<String>,
}

impl Libraries {
    pub fn new(configs: &[Arc<Config>]) -> Self {
        let wrappers = configs.iter().flat_map(|config| &config.wrappers);
        let configured: Vec<_> = wrappers.map(|it| Library::configured(it.module.clone(), it.export.clone())).collect();
        let exports = configured.iter().chain(BUILT_IN.iter()).flat_map(|library| &library.exports);
        let names = exports.filter_map(|export| export.rsplit('.').next()).map(str::to_owned).collect();
        Self { configured, names }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Library> {
        self.configured.iter().chain(BUILT_IN.iter())
    }

    /// Those that an import gives, also from a CDN, as in `https://esm.sh/usewebmcp@5`.
    pub fn imported_as(&self, specifier: &str) -> impl Iterator<Item = &Library> {
        let address = specifier.split_once(':').map(|(_, address)| address);
        self.iter().filter(move |library| library.is_from(specifier, address))
    }

    /// Words of which a file must hold one to use a library.
    pub fn mentions(&self) -> Vec<&str> {
        let words = self.iter().flat_map(|it| it.mention.as_ref().map_or(&it.modules[..], std::slice::from_ref));
        let mut words: Vec<&str> = words.map(String::as_str).collect();
        words.sort_unstable();
        words.dedup();
        words
    }

    /// The library whose export `callee` is, and the module that it came from.
    pub fn of(&self, callee: &Unknown) -> Option<(&Library, String)> {
        self.names.contains(callee.name()?).then_some(())?;
        if let Some(name) = callee.global() {
            let library = self.iter().find(|it| it.auto_import && it.exports.iter().any(|export| export == name))?;
            return Some((library, library.modules.first()?.clone()));
        }
        let module = callee.package()?;
        let mut candidates = self.imported_as(module).peekable();
        candidates.peek()?;
        let is_export = callee.chain().all(|link| !matches!(link.origin(), Origin::Call { .. }));
        let path = is_export.then(|| callee.path())?;
        let name = path.strip_prefix("default.").unwrap_or(&path);
        candidates.find(|library| library.exports.iter().any(|export| export == name)).map(|it| (it, module.to_owned()))
    }
}
