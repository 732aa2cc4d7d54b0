//! One type for a column whose part files each chose their own.

use std::sync::Arc;

use arrow_schema::DataType;

use crate::read::arrow::numbers::{element, is_text};

/// The narrowest type that holds the values of both, if there is one.
pub(super) fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::{Decimal128, Dictionary, Float64, Int64, LargeList, LargeUtf8, Null, Timestamp, UInt64};
    let both = |test: fn(&DataType) -> bool| test(left) && test(right);
    Some(match (left, right) {
        _ if left == right => left.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Dictionary(_, left), Dictionary(_, right)) => {
            Dictionary(Box::new(DataType::Int32), Box::new(common_type(left, right)?))
        }
        (Dictionary(_, values), other) | (other, Dictionary(_, values)) => common_type(values, other)?,
        (Timestamp(left, zone), Timestamp(right, other)) if zone == other => Timestamp(*left.max(right), zone.clone()),
        (Decimal128(_, left), Decimal128(_, right)) => Decimal128(38, *left.max(right)),
        _ if both(DataType::is_unsigned_integer) => UInt64,
        _ if both(DataType::is_integer) => Int64,
        _ if both(DataType::is_numeric) => Float64,
        _ if both(is_text) => LargeUtf8,
        _ => {
            let (left, right) = (element(left)?, element(right)?);
            let data_type = common_type(left.data_type(), right.data_type())?;
            LargeList(Arc::new(left.as_ref().clone().with_data_type(data_type).with_nullable(true)))
        }
    })
}
