//! Reads a file that people write.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, ensure};
use readygate::contract::{MAX_CONTRACT_BYTES, ParseError};

/// Reads and parses it. Any error names the file.
pub fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, ParseError>) -> anyhow::Result<T> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_CONTRACT_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_CONTRACT_BYTES, "it may be at most {} MiB", MAX_CONTRACT_BYTES >> 20);
        Ok(parse(&String::from_utf8(bytes).context("it must be saved as UTF-8")?)?)
    };
    read().with_context(|| path.display().to_string())
}
