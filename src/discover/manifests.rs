//! Which JSON files may be manifests.

use std::path::Path;

use rustc_hash::FxHashSet;

use crate::extract::Claim;
use crate::project::{Listed, Project};
use crate::syntax::Language;

pub fn claim(project: &Project, file: &Listed, code_folders: &FxHashSet<&Path>) -> Option<Claim> {
    let name = Some(file).filter(|it| it.language == Language::Json)?.path.file_name()?.to_str()?.to_ascii_lowercase();
    let folder = file.path.parent()?;
    let is_declared = file.is_configured_manifest
        || name == "webmcp.json"
        || name.ends_with(".webmcp.json")
        || name.starts_with("webmcp") && folder.ends_with(".well-known")
        || folder.ends_with(".well-known/webmcp");
    let is_for_evals = || {
        file.path.iter().any(|part| part == "webmcp-evals")
            || folder.join("evals.json").exists()
            || project.dependency_version(&file.path, "webmcp-evals").is_some()
    };
    let is_possible = file.is_named
        || name == "tools.json" && code_folders.contains(folder)
        || name.ends_with("schema.json") && is_for_evals();
    is_declared.then_some(Claim::Declared).or(is_possible.then_some(Claim::Possible))
}
