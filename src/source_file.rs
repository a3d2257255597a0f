//! Reads an input file, up to the limit on its size.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use crate::{limits::MAX_FILE_BYTES, report::Source};

/// A file in memory.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// Its path, as reports show it.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
}

impl SourceFile {
    /// Reads the file, pipe or device at `path`.
    pub fn read(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let mut bytes = Vec::new();
        // The length of a pipe or a device says nothing, so the read is capped as well.
        if file.metadata()?.len() > MAX_FILE_BYTES
            || file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
        {
            return Err(io::Error::other(format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(Self { name: path.display().to_string(), bytes })
    }

    /// The file as a report refers to it.
    pub fn source(&self) -> Source<'_> {
        Source { name: &self.name, text: &self.bytes }
    }
}
