//! A table with one column per feature.

use std::path::Path;

use super::answers;
use super::arrow::numbers::is_vector;
use super::frame::{self, Frame, Visit};
use super::number::Spelling;
use super::options::{Expected, ReadOptions};
use super::rewrite::{Plan, Rewriter};
use super::roles::{self, Role};
use super::source::{Carry, Outline, Source};
use crate::error::{Error, Place, Result};
use crate::table::{Column, Features};
use crate::write::Output;
use crate::{limits, words};

pub(super) struct Wide {
    frame: Box<dyn Frame>,
    roles: Vec<Role>,
    outline: Outline,
}

impl Wide {
    pub(super) fn new(
        path: &Path,
        frame: Box<dyn Frame>,
        options: &ReadOptions,
        expected: Option<Expected<'_>>,
    ) -> Result<Self> {
        let schema = frame.schema();
        let (roles, guesses) = roles::assign(path, schema, options, expected)?;
        let with_role = |role| schema.fields.iter().zip(&roles).filter(move |pair| *pair.1 == role).map(|pair| pair.0);
        let labels: Vec<_> = with_role(Role::Label).map(|field| field.name.clone()).collect();
        let names: Vec<_> = with_role(Role::Feature).flat_map(|field| field.as_feature().feature_names()).collect();
        limits::check_columns(path, names.len())?;
        let is_fresh = expected.is_none() && options.columns.is_empty();
        let unordered = answers::unordered(with_role(Role::Label).filter(|field| {
            is_fresh && !options.labels.contains(&field.name) && !options.covariates.contains(&field.name)
        }));
        if names.is_empty() {
            let found =
                if labels.is_empty() { String::new() } else { format!(", only the labels {}", words::list(&labels)) };
            let advice =
                unordered.map_or("A fit needs at least two; --columns names them".to_owned(), |own| own.message);
            return Err(Error::file(
                path,
                format!("read as {}, it has no columns of numbers{found}. {advice}", schema.format),
            ));
        }

        let mut notes = [schema.notes.clone(), guesses].concat();
        if schema.fields.len() <= 5 && ["value", "rating", "count"].iter().any(|name| schema.find(name).is_some()) {
            notes.push("If this is a long table, name its columns with --row, --col and --value.".to_owned());
        }
        let mut doubt = None;
        match unordered {
            Some(answers) if answers.columns >= names.len() => doubt = Some(answers.message),
            Some(answers) => notes.push(format!("{}.", answers.message)),
            None => {}
        }
        let is_used = |scale| schema.fields.iter().any(|field| field.spelling == Spelling::Answers(scale));
        if let Some(unused) = (0..options.order.len()).find(|&scale| expected.is_none() && !is_used(scale)) {
            let answers = words::all(&options.order[unused]);
            let found = doubt.map(|doubt| format!(". {doubt}")).unwrap_or_default();
            doubt = Some(format!("no column is mostly made of the answers {answers} (--order){found}"));
        }
        let features = if schema.has_header { Features::Named(names) } else { Features::Unnamed(names) };
        let outline = Outline {
            decimal: schema.decimal,
            labels,
            doubt,
            has_vectors: with_role(Role::Feature).flat_map(|field| &field.stored).any(|own| is_vector(own.data_type())),
            notes,
            ..Outline::new(path, schema.format.clone(), features, schema.rows)
        };
        Ok(Self { frame, roles, outline })
    }

    fn fields(&self, role: Role) -> Vec<usize> {
        (0..self.roles.len()).filter(|&field| self.roles[field] == role).collect()
    }
}

impl Source for Wide {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()> {
        let labels = if carry == Carry::Labels { self.fields(Role::Label) } else { Vec::new() };
        self.frame.scan(&self.fields(Role::Feature), &labels, visit)
    }

    fn label_columns(&self) -> Result<Vec<Column>> {
        frame::label_columns(self.frame.as_ref(), &self.fields(Role::Label))
    }

    fn rewriter<'a>(&'a self, out: &'a Output, options: &'a ReadOptions) -> Result<Option<Box<dyn Rewriter + 'a>>> {
        self.frame.rewriter(Plan { out, options, fields: self.fields(Role::Feature), adds_lines: false }).map(Some)
    }

    fn locate(&self, row: usize, feature: usize) -> Place {
        self.frame.locate(row).in_column(&self.outline.features.name(feature))
    }
}
