//! Noticing that a file was written to between two passes over it.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use crate::error::{AtPath, Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    pub(super) length: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub(super) fn of(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).at(path)?;
        Ok(Self { length: metadata.len(), modified: metadata.modified().ok() })
    }

    pub(super) fn check(self, path: &Path) -> Result<()> {
        if Self::of(path).is_ok_and(|now| now == self) { Ok(()) } else { Err(Error::changed(path)) }
    }
}
