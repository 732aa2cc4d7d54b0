//! Who depends on whom, directly or through others.

use std::collections::{BTreeSet, HashMap};

use super::{Boundary, RESTRICTED};
use crate::workspace::{Package, Usage, Workspace};

fn restricted_family(package: &str) -> Option<&'static str> {
    RESTRICTED.into_iter().find(|family| package.split(['-', '_']).next() == Some(family))
}

impl Boundary {
    fn allows(&self, dependency: &str) -> bool {
        match dependency.strip_prefix("stickbreak-") {
            Some(ours) => self.uses.contains(&ours),
            None => restricted_family(dependency).is_none_or(|family| self.restricted.contains(&family)),
        }
    }
}

/// The names of the crates that `package` brings in, other than through the workspace's own, which answer for theirs.
fn brought_in<'a>(workspace: &'a Workspace, package: &'a Package) -> BTreeSet<&'a str> {
    let names: HashMap<_, _> = workspace.packages.iter().map(|package| (&package.id, package.name.as_str())).collect();
    let edges: HashMap<_, _> = workspace.resolve.nodes.iter().map(|node| (&node.id, &node.deps)).collect();
    let (mut reached, mut waiting) = (BTreeSet::new(), vec![&package.id]);
    while let Some(id) = waiting.pop() {
        for edge in edges[id].iter().filter(|edge| edge.dep_kinds.iter().any(Usage::is_shipped)) {
            if reached.insert(&edge.pkg) && workspace.members().all(|member| member.id != edge.pkg) {
                waiting.push(&edge.pkg);
            }
        }
    }
    let declared = package.dependencies.iter().filter(|dependency| dependency.usage.is_shipped());
    reached.into_iter().map(|id| names[id]).chain(declared.map(|dependency| dependency.name.as_str())).collect()
}

pub(super) fn breaches(workspace: &Workspace) -> Vec<String> {
    let of_package = |package: &Package| match Boundary::of(&package.name) {
        Some(boundary) => brought_in(workspace, package)
            .into_iter()
            .filter(|dependency| !boundary.allows(dependency))
            .map(|dependency| format!("{} may not depend on {dependency}", package.name))
            .collect(),
        None => vec![format!("{} has no boundary yet", package.name)],
    };
    let is_shipped = |package: &&Package| package.is_published() || Boundary::of(&package.name).is_some();
    workspace.members().filter(is_shipped).flat_map(of_package).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The breaches of a workspace with these edges, each a crate, its dependency and the dependency's kind.
    fn breaches_of(edges: &[(&str, &str, Option<&str>)]) -> Vec<String> {
        let names: BTreeSet<&str> = edges.iter().flat_map(|edge| [edge.0, edge.1]).collect();
        let describe = |name: &&str| {
            let own = || edges.iter().filter(|edge| edge.0 == *name);
            let declared: Vec<Value> = own().map(|edge| json!({"name": edge.1, "kind": edge.2})).collect();
            let deps: Vec<Value> = own().map(|edge| json!({"pkg": edge.1, "dep_kinds": [{"kind": edge.2}]})).collect();
            json!({"id": name, "name": name, "version": "", "manifest_path": "", "dependencies": declared, "deps": deps})
        };
        let packages: Vec<Value> = names.iter().map(describe).collect();
        let members: Vec<_> = names.iter().filter(|name| name.starts_with("stickbreak-")).collect();
        let metadata = json!({
            "packages": packages, "resolve": {"nodes": packages}, "workspace_members": members, "target_directory": ""
        });
        breaches(&serde_json::from_value(metadata).unwrap())
    }

    #[test]
    fn allowed_dependencies_and_those_of_tests_pass() {
        let edges = [
            ("stickbreak-cli", "stickbreak-io", None),
            ("stickbreak-cli", "anyhow", None),
            ("stickbreak-io", "parquet", None),
            ("parquet", "arrow-array", None),
            ("stickbreak-samplers", "stickbreak-diagnostics", None),
            ("stickbreak-samplers", "stickbreak-model", Some("dev")),
            ("stickbreak-samplers", "arrowhead", None),
        ];
        assert_eq!(breaches_of(&edges), [""; 0]);
    }

    #[test]
    fn each_forbidden_dependency_is_named() {
        for (from, to, kind) in [
            ("stickbreak-samplers", "stickbreak-autodiff", None),
            ("stickbreak-zoo", "stickbreak-io", Some("build")),
            ("stickbreak-io", "anyhow", None),
            ("stickbreak-cli", "parquet", None),
        ] {
            assert_eq!(breaches_of(&[(from, to, kind)]), [format!("{from} may not depend on {to}")]);
        }
    }

    #[test]
    fn arrow_is_found_behind_another_crate() {
        let edges = [("stickbreak-samplers", "storage", None), ("storage", "arrow-array", None)];
        assert_eq!(breaches_of(&edges), ["stickbreak-samplers may not depend on arrow-array"]);
    }

    #[test]
    fn a_new_crate_needs_a_boundary() {
        assert_eq!(breaches_of(&[("stickbreak-new", "rand", None)]), ["stickbreak-new has no boundary yet"]);
    }
}
