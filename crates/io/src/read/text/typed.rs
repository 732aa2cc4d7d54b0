//! A text table as record batches, with a type for each column that loses none of its cells.

use super::TextFrame;
use super::chunks::Chunks;
use crate::error::{AtArrow, Result};
use crate::read::arrow::Origin;
use crate::read::frame::{self, Frame};
use crate::read::number::Spelling;
use crate::read::rewrite::Stored;
use crate::read::source;
use crate::table::{Column, Content, LabelType};
use crate::write::{Batcher, Placed};

const INTEGERS: Content = Content::Label(LabelType::Integer);
const TEXT: Content = Content::Label(LabelType::Text);

/// `features` are in order.
pub(super) fn stored<'a>(frame: &'a TextFrame, features: &[usize]) -> Result<Stored<'a>> {
    let fields = &frame.schema.fields;
    let others: Vec<_> = (0..fields.len()).filter(|field| features.binary_search(field).is_err()).collect();
    let mut columns: Vec<_> = others.iter().copied().zip(frame::label_columns(frame, &others)?).collect();
    let contents = features.iter().zip(feature_contents(frame, features)?);
    columns.extend(contents.map(|(&field, content)| (field, Column::new(&fields[field].name, content))));
    columns.sort_by_key(|&(field, _)| field);
    let columns: Vec<_> = columns.into_iter().map(|(_, column)| column).collect();

    let (values, labels): (Vec<_>, Vec<_>) =
        (0..fields.len()).partition(|&field| columns[field].content == Content::Real);
    let are_whole: Vec<_> = labels.iter().map(|&field| columns[field].content == INTEGERS).collect();
    let slots = frame.slots(&values, &labels);
    let batcher = Batcher::new(Placed::new(columns));
    let (schema, path) = (batcher.schema.clone(), &frame.text.path);
    let batches = Chunks::new(&frame.text, frame.delimiter, frame.body_start)?.map(move |chunk| {
        let mut part = frame.parse(&chunk?, &slots, values.len(), labels.len()).map_err(|fault| frame.error(fault))?;
        for (cells, _) in part.labels.iter_mut().zip(&are_whole).filter(|(_, is_whole)| **is_whole) {
            *cells = cells.iter().map(|cell| if cell.parse::<i64>().is_ok() { cell } else { "" }).collect();
        }
        let values = source::matrix(path, part.rows, values.len(), part.values)?;
        batcher.batch(&part.labels, values.view()).in_table(path)
    });
    Ok(Stored { schema, origins: (0..fields.len()).map(Origin::column).collect(), batches: Box::new(batches) })
}

/// Integers stay integers, and codes such as `05199` stay text.
fn feature_contents(frame: &TextFrame, features: &[usize]) -> Result<Vec<Content>> {
    let first_guess = |&field: &usize| match &frame.schema.fields[field] {
        field if matches!(field.spelling, Spelling::Answers(_)) => TEXT,
        field if field.label_type.is_none() => INTEGERS,
        _ => Content::Real,
    };
    let mut contents: Vec<_> = features.iter().map(first_guess).collect();
    let mut undecided: Vec<_> =
        features.iter().zip(&mut contents).filter(|(_, content)| **content == INTEGERS).collect();
    let fields: Vec<_> = undecided.iter().map(|(field, _)| **field).collect();
    if !fields.is_empty() {
        frame.scan(&[], &fields, &mut |block| {
            for ((_, content), cells) in undecided.iter_mut().zip(&block.labels) {
                let is_odd = |cell: &&str| {
                    LabelType::of([*cell].into_iter()) != LabelType::Integer && !frame.format.is_missing(cell)
                };
                for cell in cells.iter().filter(is_odd) {
                    let is_code =
                        cell.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) && cell != "-0";
                    **content = if is_code || **content == TEXT { TEXT } else { Content::Real };
                }
            }
            Ok(())
        })?;
    }
    Ok(contents)
}
