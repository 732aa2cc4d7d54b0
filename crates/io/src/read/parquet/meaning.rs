//! What the stored values of a Parquet column stand for.

use chrono::{DateTime, NaiveDate, NaiveTime};
use half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::schema::types::ColumnDescriptor;

use crate::table::{LabelType, Texts};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Boolean,
    Signed,
    Unsigned,
    Float,
    Half,
    /// A whole number, to be divided by this power of ten.
    Decimal(f64),
    Text,
    Uuid,
    Date,
    Time {
        ticks_per_second: i64,
    },
    Timestamp {
        utc: bool,
        ticks_per_second: i64,
    },
}

impl Meaning {
    /// `None` for raw bytes and the like.
    pub(super) fn of(column: &ColumnDescriptor) -> Option<Self> {
        use ConvertedType as Old;
        let ticks = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000,
            TimeUnit::MICROS => 1_000_000,
            TimeUnit::NANOS => NANOS_PER_SECOND,
        };
        // The decoder derives the old annotation from the new one wherever there is an equivalent.
        Some(match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(LogicalType::Timestamp(stamp)), ..) => {
                Self::Timestamp { utc: stamp.is_adjusted_to_u_t_c, ticks_per_second: ticks(&stamp.unit) }
            }
            (Some(LogicalType::Time(time)), ..) => Self::Time { ticks_per_second: ticks(&time.unit) },
            (Some(LogicalType::Float16), ..) => Self::Half,
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (_, Old::TIMESTAMP_MILLIS, _) => Self::Timestamp { utc: true, ticks_per_second: 1_000 },
            (_, Old::TIMESTAMP_MICROS, _) => Self::Timestamp { utc: true, ticks_per_second: 1_000_000 },
            (_, Old::TIME_MILLIS, _) => Self::Time { ticks_per_second: 1_000 },
            (_, Old::TIME_MICROS, _) => Self::Time { ticks_per_second: 1_000_000 },
            (_, Old::DATE, _) => Self::Date,
            (_, Old::DECIMAL, _) => Self::Decimal(10_f64.powi(column.type_scale())),
            (_, Old::UTF8 | Old::ENUM | Old::JSON, _) => Self::Text,
            (_, Old::UINT_32 | Old::UINT_64, _) => Self::Unsigned,
            (.., Type::BOOLEAN) => Self::Boolean,
            (.., Type::INT32 | Type::INT64) => Self::Signed,
            (.., Type::INT96) => Self::Timestamp { utc: false, ticks_per_second: 1_000_000 },
            (.., Type::FLOAT | Type::DOUBLE) => Self::Float,
            (.., Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => return None,
        })
    }

    pub(super) fn is_numeric(self) -> bool {
        matches!(self, Self::Boolean | Self::Signed | Self::Unsigned | Self::Float | Self::Half | Self::Decimal(_))
    }

    /// `None` where the values decide: a decimal with no fraction may be too long for an integer.
    pub(super) fn label_type(self) -> Option<LabelType> {
        Some(match self {
            Self::Boolean => LabelType::Boolean,
            Self::Signed => LabelType::Integer,
            Self::Unsigned => LabelType::Unsigned,
            Self::Decimal(1.0) => return None,
            Self::Float | Self::Half | Self::Decimal(_) => LabelType::Real,
            Self::Text | Self::Uuid | Self::Time { .. } => LabelType::Text,
            Self::Date => LabelType::Date,
            Self::Timestamp { utc, ticks_per_second } => LabelType::Timestamp { utc, ticks_per_second },
        })
    }

    pub(super) fn widen(self, stored: i32) -> i64 {
        if self == Self::Unsigned { stored.cast_unsigned().into() } else { stored.into() }
    }

    pub(super) fn integer_as_number(self, stored: i64) -> f64 {
        match self {
            Self::Unsigned => stored as u64 as f64,
            Self::Decimal(divisor) => stored as f64 / divisor,
            _ => stored as f64,
        }
    }

    pub(super) fn bytes_as_number(self, stored: &[u8]) -> f64 {
        match (self, stored) {
            (Self::Half, &[low, high]) => f16::from_le_bytes([low, high]).into(),
            (Self::Decimal(divisor), [first, rest @ ..]) => {
                rest.iter().fold(f64::from(*first as i8), |high, &byte| high * 256.0 + f64::from(byte)) / divisor
            }
            _ => f64::NAN,
        }
    }

    /// A date or time that no calendar has is kept as its number.
    pub(super) fn push_integer(self, stored: i64, texts: &mut Texts) {
        let split =
            |ticks: i64| (stored.div_euclid(ticks), (stored.rem_euclid(ticks) * (NANOS_PER_SECOND / ticks)) as u32);
        let formatted = match self {
            Self::Unsigned => return texts.push_display(stored as u64),
            Self::Decimal(divisor) if divisor != 1.0 => return texts.push_display(self.integer_as_number(stored)),
            Self::Date => i32::try_from(stored).ok().and_then(NaiveDate::from_epoch_days).map(|date| date.to_string()),
            Self::Time { ticks_per_second } => {
                let (seconds, nanos) = split(ticks_per_second);
                NaiveTime::from_num_seconds_from_midnight_opt(seconds as u32, nanos).map(|time| time.to_string())
            }
            Self::Timestamp { utc, ticks_per_second } => {
                let (seconds, nanos) = split(ticks_per_second);
                let zone = if utc { "Z" } else { "" };
                DateTime::from_timestamp(seconds, nanos).map(|instant| format!("{:?}{zone}", instant.naive_utc()))
            }
            _ => None,
        };
        match formatted {
            Some(text) => texts.push(&text),
            None => texts.push(itoa::Buffer::new().format(stored)),
        }
    }

    pub(super) fn push_bytes(self, stored: &[u8], texts: &mut Texts) {
        match (self, stored) {
            (Self::Text, _) => texts.push(&String::from_utf8_lossy(stored)),
            (Self::Uuid, _) => {
                let dash = |position| if [4, 6, 8, 10].contains(&position) { "-" } else { "" };
                let digits = stored.iter().enumerate().map(|(position, byte)| format!("{}{byte:02x}", dash(position)));
                texts.push(&digits.collect::<String>());
            }
            (Self::Decimal(1.0), [first, rest @ ..]) if rest.len() < 16 => {
                texts.push_display(
                    rest.iter().fold(i128::from(*first as i8), |high, &byte| high << 8 | i128::from(byte)),
                );
            }
            _ => push_real(self.bytes_as_number(stored), texts),
        }
    }
}

/// NaN is a missing label.
pub(super) fn push_real<T: Into<f64> + Copy + std::fmt::Display>(stored: T, texts: &mut Texts) {
    if stored.into().is_nan() { texts.push("") } else { texts.push_display(stored) }
}
