//! A table with one column per feature.

use std::path::Path;

use super::frame::{self, Frame, Visit};
use super::options::{Expected, ReadOptions};
use super::roles::{self, Role};
use super::source::{Carry, Outline, Source};
use crate::error::{Error, Place, Result};
use crate::table::{Column, Features};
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
        if names.is_empty() {
            let found =
                if labels.is_empty() { String::new() } else { format!(", only the labels {}", words::list(&labels)) };
            let advice = "A fit needs at least two; --columns names them";
            return Err(Error::file(
                path,
                format!("read as {}, it has no columns of numbers{found}. {advice}", schema.format),
            ));
        }

        let mut notes = [schema.notes.clone(), guesses].concat();
        if schema.fields.len() <= 5 && ["value", "rating", "count"].iter().any(|name| schema.find(name).is_some()) {
            notes.push("If this is a long table, name its columns with --row, --col and --value.".to_owned());
        }
        let features = if schema.has_header { Features::Named(names) } else { Features::Unnamed(names) };
        let outline = Outline {
            has_header: schema.has_header,
            decimal: schema.decimal,
            labels,
            uncopied: with_role(Role::LeftOut)
                .filter(|field| !field.is_plain())
                .map(|field| field.name.clone())
                .collect(),
            notes,
            ..Outline::new(path, schema.format.clone(), features, schema.rows)
        };
        Ok(Self { frame, roles, outline })
    }

    fn feature_fields(&self) -> Vec<usize> {
        (0..self.roles.len()).filter(|&field| self.roles[field] == Role::Feature).collect()
    }

    fn carried_fields(&self, carry: Carry) -> Vec<usize> {
        let fields = &self.frame.schema().fields;
        let is_carried = |&field: &usize| match self.roles[field] {
            Role::Feature => false,
            Role::Label => carry != Carry::Nothing,
            Role::LeftOut => carry == Carry::Everything && fields[field].is_plain(),
        };
        (0..fields.len()).filter(is_carried).collect()
    }
}

impl Source for Wide {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()> {
        self.frame.scan(&self.feature_fields(), &self.carried_fields(carry), visit)
    }

    fn columns(&self, carry: Carry) -> Result<Vec<Column>> {
        let fields = &self.frame.schema().fields;
        let carried = self.carried_fields(carry);
        let labels = frame::label_columns(self.frame.as_ref(), &carried)?;
        let features = self.feature_fields().into_iter().map(|field| (field, fields[field].as_feature()));
        let mut columns: Vec<_> = carried.into_iter().zip(labels).chain(features).collect();
        columns.sort_by_key(|&(field, _)| field);
        Ok(columns.into_iter().map(|(_, column)| column).collect())
    }

    fn carried_names(&self, carry: Carry) -> Vec<String> {
        self.carried_fields(carry).into_iter().map(|field| self.frame.schema().fields[field].name.clone()).collect()
    }

    fn locate(&self, row: usize, feature: usize) -> Place {
        self.frame.locate(row).in_column(&self.outline.features.name(feature))
    }
}
