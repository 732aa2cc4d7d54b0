//! The saved form of a fit.
//!
//! It is a signature, the format version, a CRC-32 of the rest, and then MessagePack with named fields, which keeps
//! NaN and lets a field be added without a new version. The fit is the field `fit`, and a caller's own may stand
//! beside it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::fit::Fit;
use crate::fit::parts::Major;

/// The version of the saved form that this library writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 2;

const SIGNATURE: &[u8] = b"stickbreak fit\n\0";

/// Why some bytes could not be read as a fit.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// They were changed or cut short, or were never a fit. The text says how that shows.
    #[error("the fit is damaged ({0}). Fit the data again")]
    Damaged(String),
    /// A later release wrote them, in this version.
    #[error(
        "the fit has format version {0}, which is newer than this stickbreak's, {FORMAT_VERSION}. Upgrade stickbreak"
    )]
    Newer(u64),
}

impl LoadError {
    /// Fails unless this library reads that version of the format.
    pub fn check_version(version: u64) -> Result<(), Self> {
        match version {
            0 => Err(Self::Damaged("it has no format version".into())),
            version if version > FORMAT_VERSION.into() => Err(Self::Newer(version)),
            _ => Ok(()),
        }
    }
}

/// A record that keeps a [`Fit`], in a field named `fit`, beside things of its own such as the columns' names.
/// [`Fit::from_bytes`] reads the fit out of any such record.
pub trait FitRecord: Serialize + DeserializeOwned {
    /// The fit.
    fn fit_mut(&mut self) -> &mut Fit;

    /// The saved form.
    fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads the saved form, of this or any earlier version.
    fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        let damaged = |detail: &dyn std::fmt::Display| LoadError::Damaged(detail.to_string());
        let parts = bytes.strip_prefix(SIGNATURE).and_then(|rest| {
            let (version, rest) = rest.split_first_chunk()?;
            let (checksum, state) = rest.split_first_chunk()?;
            Some((u32::from_le_bytes(*version), u32::from_le_bytes(*checksum), state))
        });
        let (version, checksum, state) = parts.ok_or_else(|| damaged(&"it has no signature"))?;
        LoadError::check_version(version.into())?;
        if crc32fast::hash(state) != checksum {
            return Err(damaged(&"it does not match its checksum"));
        }
        let mut record: Self = rmp_serde::from_slice(state).map_err(|reason| damaged(&reason))?;
        let fit = record.fit_mut();
        fit.validate().map_err(|reason| damaged(&reason))?;
        if version == 1 {
            fit.dimension.major = Major::new(&fit.dimension, &fit.draws, fit.question, fit.shape);
        }
        Ok(record)
    }
}

fn encode(record: &impl Serialize) -> Vec<u8> {
    let mut bytes = [SIGNATURE, &FORMAT_VERSION.to_le_bytes(), &[0; 4]].concat();
    let start = bytes.len();
    rmp_serde::encode::write_named(&mut bytes, record).expect("a record of plain data can be written to memory");
    let checksum = crc32fast::hash(&bytes[start..]).to_le_bytes();
    bytes[start - checksum.len()..start].copy_from_slice(&checksum);
    bytes
}

#[derive(Serialize, Deserialize)]
struct Alone<F> {
    fit: F,
}

impl FitRecord for Alone<Fit> {
    fn fit_mut(&mut self) -> &mut Fit {
        &mut self.fit
    }
}

impl Fit {
    /// The saved form, which every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(&Alone { fit: self })
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, or the `fit.bin` of a fit's folder.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        Alone::<Self>::from_bytes(bytes).map(|alone| alone.fit)
    }
}
