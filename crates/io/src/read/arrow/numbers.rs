//! Arrow arrays as numbers: plain values, lists, and Spark's vectors.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type};
use arrow_array::{Array, ArrayRef, LargeListArray, UInt64Array, downcast_integer_array};
use arrow_buffer::ScalarBuffer;
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, FieldRef};
use arrow_select::take::take;

pub(crate) enum Fault {
    /// A list whose length is not the column's.
    Length {
        row: usize,
        length: usize,
    },
    Arrow(ArrowError),
}

impl From<ArrowError> for Fault {
    fn from(reason: ArrowError) -> Self {
        Self::Arrow(reason)
    }
}

impl From<Fault> for ArrowError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Length { .. } => Self::InvalidArgumentError("its lists differ in length".to_owned()),
            Fault::Arrow(reason) => reason,
        }
    }
}

/// Whether the type's values are quantities. A column of nothing but nulls may be.
pub(crate) fn is_number(data_type: &DataType) -> bool {
    data_type.is_numeric() || matches!(data_type, DataType::Boolean | DataType::Null)
}

/// Whether the values are text, whether or not through a dictionary.
pub(crate) fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_text(values),
        other => matches!(other, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View),
    }
}

/// The field of a list's elements.
pub(crate) fn element(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView};
    match data_type {
        List(field) | LargeList(field) | ListView(field) | LargeListView(field) | FixedSizeList(field, _) => {
            Some(field)
        }
        _ => None,
    }
}

/// Whether this is the record in which Spark ML keeps a dense or a sparse vector.
pub(crate) fn is_vector(data_type: &DataType) -> bool {
    let DataType::Struct(members) = data_type else { return false };
    members.iter().map(|member| member.name()).eq(["type", "size", "indices", "values"])
        && members.iter().zip([false, false, true, true]).all(|(member, is_list)| match is_list {
            true => element(member.data_type()).is_some_and(|element| is_number(element.data_type())),
            false => is_number(member.data_type()),
        })
}

/// `width` numbers per row, with NaN for a null value and for each element of a null list.
pub(crate) fn numbers(array: &ArrayRef, width: usize) -> Result<ScalarBuffer<f64>, Fault> {
    match array.data_type() {
        vector if is_vector(vector) => Vectors::new(array)?.dense(width).map(Into::into),
        list if element(list).is_some() => Ok(scalars(&elements(array, width)?)?),
        _ => Ok(scalars(array)?),
    }
}

#[allow(clippy::cast_lossless, reason = "one conversion serves every integer type")]
fn scalars(array: &dyn Array) -> Result<ScalarBuffer<f64>, ArrowError> {
    // Arrow's own cast would check each integer for a failure that cannot happen.
    let mut values: Vec<f64> = downcast_integer_array!(
        array => array.values().iter().map(|&value| value as f64).collect(),
        DataType::Float32 => array.as_primitive::<Float32Type>().values().iter().map(|&value| value.into()).collect(),
        DataType::Float64 => match array.as_primitive::<Float64Type>().values() {
            values if array.null_count() == 0 => return Ok(values.clone()),
            values => values.to_vec(),
        },
        DataType::Dictionary(_, values) => return scalars(&cast(array, values)?),
        other if other.is_temporal() => return scalars(&cast(array, &DataType::Int64)?),
        _ => return scalars(&cast(array, &DataType::Float64)?),
    );
    if let Some(nulls) = array.nulls() {
        (!nulls.inner()).set_indices().for_each(|row| values[row] = f64::NAN);
    }
    Ok(values.into())
}

fn lists(array: &ArrayRef) -> Result<LargeListArray, ArrowError> {
    let element = element(array.data_type()).ok_or_else(|| ArrowError::CastError("it is not a list".to_owned()))?;
    Ok(cast(array, &DataType::LargeList(element.clone()))?.as_list().clone())
}

/// The length of each list or vector, or `None` where it is null.
pub(super) fn lengths(array: &ArrayRef) -> Result<Vec<Option<usize>>, ArrowError> {
    if is_vector(array.data_type()) {
        let vectors = Vectors::new(array)?;
        return Ok((0..array.len()).map(|row| vectors.length(row)).collect());
    }
    let lists = lists(array)?;
    Ok(lists.offsets().lengths().enumerate().map(|(row, length)| lists.is_valid(row).then_some(length)).collect())
}

/// The elements of lists that all have this length, row by row. Those of a null list are null.
pub(crate) fn elements(array: &ArrayRef, width: usize) -> Result<ArrayRef, Fault> {
    let lists = lists(array)?;
    let is_odd = |&(row, length): &(usize, usize)| length != width && lists.is_valid(row);
    if let Some((row, length)) = lists.offsets().lengths().enumerate().find(is_odd) {
        return Err(Fault::Length { row, length });
    }
    let starts = lists.value_offsets();
    if lists.null_count() == 0 {
        return Ok(lists.values().slice(starts[0] as usize, lists.len() * width));
    }
    let places = (0..lists.len()).flat_map(|row| {
        let start = lists.is_valid(row).then_some(starts[row] as u64);
        (0..width as u64).map(move |place| Some(start? + place))
    });
    Ok(take(lists.values(), &UInt64Array::from_iter(places), None)?)
}

/// A column of Spark's vectors.
struct Vectors<'a> {
    records: &'a ArrayRef,
    /// 0 for a sparse vector, and 1 for a dense one.
    kinds: ScalarBuffer<f64>,
    sizes: ScalarBuffer<f64>,
    indices: LargeListArray,
    values: LargeListArray,
}

impl<'a> Vectors<'a> {
    fn new(records: &'a ArrayRef) -> Result<Self, ArrowError> {
        let member = |place: usize| records.as_struct().column(place);
        let (kinds, sizes) = (scalars(member(0))?, scalars(member(1))?);
        Ok(Self { records, kinds, sizes, indices: lists(member(2))?, values: lists(member(3))? })
    }

    fn length(&self, row: usize) -> Option<usize> {
        let length = if self.kinds[row] == 0.0 { self.sizes[row] as i64 } else { self.values.value_length(row) };
        self.records.is_valid(row).then_some(length as usize)
    }

    fn dense(&self, width: usize) -> Result<Vec<f64>, Fault> {
        let (values, indices) = (scalars(self.values.values())?, cast(self.indices.values(), &DataType::Int32)?);
        let indices = indices.as_primitive::<Int32Type>().values();
        let span = |lists: &LargeListArray, row| lists.offsets()[row] as usize..lists.offsets()[row + 1] as usize;
        let mut cells = vec![0.0; self.records.len() * width];
        for (row, line) in cells.chunks_mut(width).enumerate() {
            let (own, places) = (&values[span(&self.values, row)], &indices[span(&self.indices, row)]);
            match self.length(row) {
                None => line.fill(f64::NAN),
                Some(length) if length != width => return Err(Fault::Length { row, length }),
                Some(_) if self.kinds[row] != 0.0 => line.copy_from_slice(own),
                Some(_) if own.len() == places.len() && places.iter().all(|&place| (place as usize) < width) => {
                    places.iter().zip(own).for_each(|(&place, &value)| line[place as usize] = value);
                }
                Some(_) => {
                    let problem = "a sparse vector's indices do not fit its values and its size".to_owned();
                    return Err(ArrowError::InvalidArgumentError(problem).into());
                }
            }
        }
        Ok(cells)
    }
}
