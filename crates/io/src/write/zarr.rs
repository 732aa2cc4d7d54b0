//! Draws as a Zarr v3 store in ArviZ's schema.
//!
//! Each array is one uncompressed chunk, so the store is JSON and raw numbers, and needs no Zarr library.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use ndarray::s;
use serde_json::{Value, json};
use stickbreak_diagnostics::Draws;

use super::folder::{FolderKind, OutputFolder};
use crate::error::{AtPath, Error, Result};

const STORE: FolderKind =
    FolderKind { description: "a stickbreak export", marker: "zarr.json", file_list: "/attributes/stickbreak_files" };

/// Sampler statistics that ArviZ expects as other than real numbers.
const FLAGS: [&str; 2] = ["diverging", "reached_max_treedepth"];
const TALLIES: [&str; 2] = ["n_steps", "tree_depth"];

/// The groups of an ArviZ data tree. Quantities such as `theta[1]` and `loading[2,3]` become arrays, indexed from 1.
#[derive(Clone, Debug)]
pub struct ArvizData<'a> {
    groups: Vec<(&'static str, &'a Draws)>,
}

/// The quantities that share a name.
struct Variable<'a> {
    name: &'a str,
    /// Each quantity's indices, counted from 0, and its place among the draws.
    elements: Vec<(Vec<usize>, usize)>,
    shape: Vec<usize>,
}

impl<'a> ArvizData<'a> {
    /// A tree with these posterior draws.
    pub fn new(posterior: &'a Draws) -> Self {
        Self { groups: vec![("posterior", posterior)] }
    }

    /// Adds the sampler's statistics, under ArviZ's names: `lp`, `diverging`, `energy`, `step_size` and so on.
    pub fn sample_stats(self, draws: &'a Draws) -> Self {
        self.with("sample_stats", draws)
    }

    /// Adds the pointwise log likelihood, for `arviz.loo`.
    pub fn log_likelihood(self, draws: &'a Draws) -> Self {
        self.with("log_likelihood", draws)
    }

    /// Adds posterior predictive draws.
    pub fn posterior_predictive(self, draws: &'a Draws) -> Self {
        self.with("posterior_predictive", draws)
    }

    fn with(mut self, group: &'static str, draws: &'a Draws) -> Self {
        self.groups.retain(|&(name, _)| name != group);
        self.groups.extend((!draws.names().is_empty()).then_some((group, draws)));
        self
    }

    /// Writes the store, whole or not at all. An earlier export at `path` is replaced only if `replace`.
    pub fn write_zarr(&self, path: &Path, replace: bool) -> Result<()> {
        let folder = OutputFolder::create(path, STORE, replace)?;
        let library =
            json!({"inference_library": "stickbreak", "inference_library_version": env!("CARGO_PKG_VERSION")});
        let mut store = Store { root: folder.path(), shown: path, nodes: serde_json::Map::new() };
        for &(group, draws) in &self.groups {
            store.node(group.to_owned(), json!({"zarr_format": 3, "node_type": "group", "attributes": library}))?;
            store.draws(group, draws)?;
        }
        let root = json!({
            "zarr_format": 3,
            "node_type": "group",
            "attributes": {"stickbreak_files": folder.files()?},
            // Without this, xarray warns that opening the store is slow.
            "consolidated_metadata": {"kind": "inline", "must_understand": false, "metadata": store.nodes},
        });
        folder.commit(&root)
    }
}

struct Store<'a> {
    root: &'a Path,
    /// The path for messages.
    shown: &'a Path,
    nodes: serde_json::Map<String, Value>,
}

impl Store<'_> {
    fn draws(&mut self, group: &str, draws: &Draws) -> Result<()> {
        let (chains, length, _) = draws.values().dim();
        self.coordinate(group, "chain", 0..chains)?;
        self.coordinate(group, "draw", 0..length)?;
        for variable in variables(draws.names()) {
            // A slash would make a folder, and Zarr keeps names of dots and those that start with two underscores.
            let name = variable.name.replace(['/', '\\'], "_");
            let name =
                if name.starts_with("__") || name.chars().all(|mark| mark == '.') { format!("x{name}") } else { name };
            let mut dimensions = vec![("chain".to_owned(), chains), ("draw".to_owned(), length)];
            for (axis, &size) in variable.shape.iter().enumerate() {
                dimensions.push((format!("{name}_dim_{axis}"), size));
                self.coordinate(group, &dimensions[axis + 2].0, 1..size + 1)?;
            }
            let size = variable.shape.iter().product::<usize>();
            let mut numbers = vec![f64::NAN; chains * length * size];
            for (indices, quantity) in &variable.elements {
                let offset = indices.iter().zip(&variable.shape).fold(0, |offset, (index, size)| offset * size + index);
                let targets = numbers.iter_mut().skip(offset).step_by(size);
                targets.zip(draws.values().slice(s![.., .., *quantity])).for_each(|(target, &value)| *target = value);
            }
            let is_statistic = |names: [&str; 2]| group == "sample_stats" && names.contains(&variable.name);
            let numbers = numbers.into_iter();
            if is_statistic(FLAGS) {
                self.array(group, &name, &dimensions, "bool", numbers.map(|flag| u8::from(flag > 0.0)).collect())?;
            } else if is_statistic(TALLIES) {
                self.array(
                    group,
                    &name,
                    &dimensions,
                    "int64",
                    numbers.flat_map(|tally| (tally as i64).to_le_bytes()).collect(),
                )?;
            } else {
                self.array(group, &name, &dimensions, "float64", numbers.flat_map(f64::to_le_bytes).collect())?;
            }
        }
        Ok(())
    }

    fn coordinate(&mut self, group: &str, name: &str, values: std::ops::Range<usize>) -> Result<()> {
        let dimensions = [(name.to_owned(), values.len())];
        self.array(group, name, &dimensions, "int64", values.flat_map(|value| (value as i64).to_le_bytes()).collect())
    }

    fn array(
        &mut self,
        group: &str,
        name: &str,
        dimensions: &[(String, usize)],
        data_type: &str,
        bytes: Vec<u8>,
    ) -> Result<()> {
        let (names, shape): (Vec<_>, Vec<_>) = dimensions.iter().cloned().unzip();
        let key = format!("{group}/{name}");
        let chunk = self.root.join(&key).join(format!("c{}", ".0".repeat(shape.len())));
        let metadata = json!({
            "zarr_format": 3,
            "node_type": "array",
            "shape": shape,
            "data_type": data_type,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": shape.iter().map(|&size| size.max(1)).collect::<Vec<_>>()}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "fill_value": match data_type { "bool" => json!(false), "int64" => json!(0), _ => json!("NaN") },
            "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}],
            "dimension_names": names,
            "attributes": {},
        });
        self.node(key, metadata)?;
        fs::write(chunk, bytes).at(self.shown)
    }

    fn node(&mut self, key: String, metadata: Value) -> Result<()> {
        if self.nodes.contains_key(&key) {
            return Err(Error::file(self.shown, format!("two things would be called {key:?}; rename that quantity")));
        }
        let folder = self.root.join(&key);
        fs::create_dir(&folder)
            .and_then(|()| fs::write(folder.join(STORE.marker), metadata.to_string()))
            .at(self.shown)?;
        self.nodes.insert(key, metadata);
        Ok(())
    }
}

/// Gathers `name[i,j]` into arrays, in order of first appearance.
fn variables(names: &[String]) -> Vec<Variable<'_>> {
    let mut variables = Vec::<Variable<'_>>::new();
    let mut places = HashMap::new();
    for (quantity, full) in names.iter().enumerate() {
        let (name, indices) = split_indices(full, names.len()).unwrap_or((full, Vec::new()));
        let place = *places.entry((name, indices.len())).or_insert(variables.len());
        if place == variables.len() {
            variables.push(Variable { name, elements: Vec::new(), shape: vec![0; indices.len()] });
        }
        let variable = &mut variables[place];
        variable.shape.iter_mut().zip(&indices).for_each(|(size, index)| *size = (index + 1).max(*size));
        variable.elements.push((indices, quantity));
    }
    variables
}

/// `None` unless the brackets hold positions from 1. One far beyond the number of quantities is a label, not a position.
fn split_indices(full: &str, quantities: usize) -> Option<(&str, Vec<usize>)> {
    let (name, indices) = full.strip_suffix(']')?.split_once('[')?;
    let indices: Vec<usize> =
        indices.split(',').map(|index| index.trim().parse::<usize>().ok()?.checked_sub(1)).collect::<Option<_>>()?;
    let reach = indices.iter().fold(1_usize, |reach, index| reach.saturating_mul(index + 1));
    (reach <= 100 * quantities).then_some((name, indices))
}
