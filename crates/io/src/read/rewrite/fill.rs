//! Putting numbers into the gaps of an Arrow array, in the array's own type.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, FixedSizeListArray, Int8Array, StringArray, StructArray, new_null_array,
};
use arrow_buffer::NullBuffer;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, FieldRef};
use arrow_select::zip::zip;
use ndarray::ArrayView2;

use crate::read::arrow::{member, numbers};
use crate::read::number::{NumberFormat, Spelling};
use crate::write::with_nulls;

type Result<T> = std::result::Result<T, ArrowError>;

/// The type of a column once its gaps are filled. Integers become doubles if those hold all their values.
pub(super) fn filled_type(data_type: &DataType, fits_doubles: bool) -> DataType {
    use DataType::{FixedSizeList, LargeList, List};
    let filled = |field: &FieldRef| retyped(field, &[], &|own| filled_type(own, fits_doubles));
    match data_type {
        DataType::Null => DataType::Float64,
        whole if whole.is_integer() && fits_doubles => DataType::Float64,
        DataType::Dictionary(_, values) if numbers::is_number(values) => filled_type(values, fits_doubles),
        List(element) | DataType::ListView(element) => List(filled(element)),
        LargeList(element) | DataType::LargeListView(element) => LargeList(filled(element)),
        FixedSizeList(element, length) => FixedSizeList(filled(element), *length),
        other => other.clone(),
    }
}

/// The field with another type for the member that `members` lead to, or for itself if there are none.
pub(super) fn retyped(field: &FieldRef, members: &[usize], change: &dyn Fn(&DataType) -> DataType) -> FieldRef {
    let data_type = match (members, field.data_type()) {
        ([position, rest @ ..], DataType::Struct(inner)) => {
            let mut inner = inner.to_vec();
            inner[*position] = retyped(&inner[*position], rest, change);
            DataType::Struct(inner.into())
        }
        (_, own) => change(own),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// One field's new values: a row for each of the array's, NaN where a cell stays.
pub(super) struct Fills<'a> {
    pub(super) values: ArrayView2<'a, f64>,
    pub(super) format: &'a NumberFormat,
    pub(super) spelling: Spelling,
}

impl Fills<'_> {
    /// The array, with the member that `members` lead to filled and of the type that it has in `target`.
    pub(super) fn put(&self, array: &ArrayRef, members: &[usize], target: &DataType) -> Result<ArrayRef> {
        match (members, target) {
            ([position, rest @ ..], DataType::Struct(fields)) => {
                self.in_records(array, *position, rest, &fields[*position])
            }
            (_, DataType::Struct(_)) => self.in_vectors(array),
            _ => match numbers::element(target) {
                Some(element) => {
                    let elements =
                        self.in_cells(&numbers::elements(array, self.values.ncols())?, element.data_type())?;
                    cast(&self.lists(element, elements, self.nulls(array))?, target)
                }
                None => self.in_cells(array, target),
            },
        }
    }

    fn filled_rows(&self) -> BooleanArray {
        self.values.rows().into_iter().map(|row| Some(row.iter().any(|value| !value.is_nan()))).collect()
    }

    /// A list or a record stays null unless something is put in it.
    fn nulls(&self, array: &ArrayRef) -> Option<NullBuffer> {
        array.nulls().map(|nulls| NullBuffer::new(nulls.inner() | self.filled_rows().values()))
    }

    fn lists(&self, element: &FieldRef, elements: ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        Ok(Arc::new(FixedSizeListArray::try_new(element.clone(), self.values.ncols() as i32, elements, nulls)?))
    }

    fn in_records(&self, records: &ArrayRef, position: usize, rest: &[usize], target: &FieldRef) -> Result<ArrayRef> {
        let mut fields = records.as_struct().fields().to_vec();
        let mut members = (0..fields.len()).map(|own| member(records, own)).collect::<Result<Vec<_>>>()?;
        members[position] = self.put(&members[position], rest, target.data_type())?;
        fields[position] = retyped(&fields[position], &[], &|_| members[position].data_type().clone());
        Ok(Arc::new(StructArray::try_new(fields.into(), members, self.nulls(records))?))
    }

    /// A vector that had a gap becomes a dense one.
    fn in_vectors(&self, vectors: &ArrayRef) -> Result<ArrayRef> {
        let (fields, rows) = (vectors.as_struct().fields(), vectors.len());
        let old = numbers::numbers(vectors, self.values.ncols())?;
        let cells = old.iter().zip(&self.values).map(|(&old, &new)| if new.is_nan() { old } else { new });
        let element = numbers::element(fields[3].data_type()).unwrap_or(&fields[3]);
        let elements = cast(&arrow_array::Float64Array::from_iter_values(cells), element.data_type())?;
        let members = vec![
            cast(&Int8Array::from(vec![1; rows]), fields[0].data_type())?,
            new_null_array(fields[1].data_type(), rows),
            new_null_array(fields[2].data_type(), rows),
            cast(&self.lists(element, elements, None)?, fields[3].data_type())?,
        ];
        zip(&self.filled_rows(), &StructArray::try_new(fields.clone(), members, None)?, vectors)
    }

    fn in_cells(&self, cells: &ArrayRef, target: &DataType) -> Result<ArrayRef> {
        if let DataType::Dictionary(_, values) = target {
            return cast(&self.in_cells(cells, values)?, target);
        }
        let within =
            |least: f64, most: f64| with_nulls(self.values.iter().map(|value| value.clamp(least, most)).collect());
        let rounded = |least, most| within(least, most).unary::<_, arrow_array::types::Float64Type>(f64::round);
        let new = match target {
            text if numbers::is_text(text) => {
                let spell = |&value: &f64| (!value.is_nan()).then(|| self.format.spell(self.spelling, value));
                cast(&self.values.iter().map(spell).collect::<StringArray>(), target)?
            }
            DataType::Boolean => cast(&rounded(0.0, 1.0), target)?,
            DataType::Decimal32(digits, scale)
            | DataType::Decimal64(digits, scale)
            | DataType::Decimal128(digits, scale)
            | DataType::Decimal256(digits, scale) => {
                let bound = 10_f64.powi(i32::from(*digits) - i32::from(*scale));
                let most = (bound - 10_f64.powi(-i32::from(*scale))).min(bound * (1.0 - 1e-14));
                cast(&within(-most, most), target)?
            }
            real if real.is_floating() => cast(&within(f64::MIN, f64::MAX), target)?,
            DataType::UInt64 => cast(&rounded(0.0, (u64::MAX as f64).next_down()), target)?,
            _ => cast(&cast(&rounded(i64::MIN as f64, (i64::MAX as f64).next_down()), &DataType::Int64)?, target)?,
        };
        let is_filled: BooleanArray = self.values.iter().map(|value| Some(!value.is_nan())).collect();
        zip(&is_filled, &new, &cast(cells, target)?)
    }
}

/// A value that does not fit is an error, never a null.
fn cast(array: &dyn Array, target: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, target, &CastOptions { safe: false, ..CastOptions::default() })
}
