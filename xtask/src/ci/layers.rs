//! The zoo's layers, each of which may use only those below it.

use std::fs;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

/// From the bottom up.
const LAYERS: [&str; 15] = [
    "error", "settings", "row_rng", "parallel", "numeric", "linalg", "data", "family", "signal", "gibbs", "density",
    "fit", "predict", "run", "models",
];

/// The line and the name of each `crate::` path in a module's source that is not in a layer at or below its own.
fn upward_paths(module: &str, source: &str) -> Vec<(usize, String)> {
    // These two are one layer: random matrices need rows, and factorisations need sums of logarithms.
    let height = |name: &str| LAYERS.iter().position(|layer| *layer == if name == "numeric" { "linalg" } else { name });
    let code = source.lines().zip(1..).filter(|(line, _)| !line.trim_start().starts_with("//"));
    let paths = code.flat_map(|(line, number)| line.split("crate::").skip(1).map(move |path| (number, path)));
    let names = paths
        .map(|(number, path)| (number, path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or("")));
    let is_allowed = |name: &str| height(name).zip(height(module)).is_some_and(|(used, own)| used <= own);
    names.filter(|(_, name)| !is_allowed(name)).map(|(number, name)| (number, name.to_owned())).collect()
}

pub(super) fn breaches(source: &Path) -> Result<Vec<String>> {
    let mut breaches = Vec::new();
    for entry in WalkDir::new(source).sort_by_file_name() {
        let path = entry?.into_path();
        let inner = path.strip_prefix(source)?.with_extension("");
        let Some(module) = inner.iter().next().and_then(|name| name.to_str()).filter(|_| path.is_file()) else {
            continue;
        };
        for (line, name) in upward_paths(module, &fs::read_to_string(&path)?) {
            breaches.push(format!("{}.rs:{line}: the zoo's `{module}` may not use `crate::{name}`", inner.display()));
        }
    }
    Ok(breaches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_upwards_or_through_the_root_is_found_and_a_link_is_not() {
        let source =
            "use crate::data::Rows;\n/// [`Fit`](crate::Fit)\nuse crate::run::Model;\nuse crate::{Error, Fit};";
        assert_eq!(upward_paths("gibbs", source), [(3, "run".to_owned()), (4, String::new())]);
    }
}
