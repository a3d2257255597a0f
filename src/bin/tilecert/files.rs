//! Reads the input files and writes the output file.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

use atomic_write_file::AtomicWriteFile;
use tilecert::{limits::MAX_FILE_BYTES, report::Source};

pub struct Input {
    name: String,
    pub bytes: Vec<u8>,
}

impl Input {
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

    pub fn source(&self) -> Source<'_> {
        Source { name: &self.name, text: &self.bytes }
    }
}

/// Replaces the file at `path` in one step, so that a failure leaves the old one.
pub fn write(path: &Path, text: &str) -> io::Result<()> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return std::fs::write(path, text);
    }
    let mut file = AtomicWriteFile::open(path.canonicalize().as_deref().unwrap_or(path))?;
    file.write_all(text.as_bytes())?;
    file.commit()
}
