//! pandas and Spark record each column's type in a table's metadata, and trust it over the file's own.

use arrow_schema::{DataType, Field, FieldRef, Metadata};
use serde_json::Value;

use crate::read::arrow::numbers::element;

const PANDAS: &str = "pandas";
const SPARK: &str = "org.apache.spark.sql.parquet.row.metadata";

/// Changes what a program records of one column.
type Update = fn(&mut Value, &Field);

/// The same metadata, but true of these fields, whose integers may have become doubles.
pub(super) fn updated(metadata: &Metadata, before: &[FieldRef], after: &[FieldRef]) -> Metadata {
    let changed = before.iter().zip(after).filter(|(before, after)| before.data_type() != after.data_type());
    let changed: std::collections::HashMap<_, _> = changed.map(|(_, after)| (after.name().as_str(), after)).collect();
    let mut metadata = metadata.clone();
    let programs = [(PANDAS, "columns", "field_name", for_pandas as Update), (SPARK, "fields", "name", for_spark)];
    for (key, list, name, update) in programs.into_iter().filter(|_| !changed.is_empty()) {
        let Some(mut json) = metadata.get(key).and_then(|text| serde_json::from_str::<Value>(text).ok()) else {
            continue;
        };
        for column in json.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(field) = column[name].as_str().and_then(|name| changed.get(name)) {
                update(column, field);
            }
        }
        metadata.insert(key, json.to_string());
    }
    metadata
}

fn for_pandas(column: &mut Value, field: &Field) {
    let (pandas_type, numpy_type) = match (field.data_type(), column["numpy_type"].as_str().unwrap_or_default()) {
        (DataType::Float64, own) if own.ends_with("[pyarrow]") => ("float64", "double[pyarrow]"),
        (DataType::Float64, own) if own.starts_with(char::is_uppercase) => ("float64", "Float64"),
        (DataType::Float64, _) => ("float64", "float64"),
        _ => ("object", "object"),
    };
    (column["pandas_type"], column["numpy_type"]) = (pandas_type.into(), numpy_type.into());
    column["metadata"] = Value::Null;
}

fn for_spark(column: &mut Value, field: &Field) {
    let Some(own) = column.get_mut("type") else { return };
    match field.data_type() {
        DataType::Float64 => *own = "double".into(),
        DataType::Struct(members) => {
            let described = own.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten();
            described.zip(members).for_each(|(column, member)| for_spark(column, member));
        }
        list if element(list).is_some_and(|element| *element.data_type() == DataType::Float64) => {
            own.get_mut("elementType").into_iter().for_each(|own| *own = "double".into());
        }
        _ => {}
    }
}
