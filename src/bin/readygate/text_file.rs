//! Reads a file that people write.

use std::{fs::File, io::Read, path::Path, str::FromStr};

use anyhow::{Context, ensure};
use readygate::contract::{MAX_CONTRACT_BYTES, ParseError};

/// Any error names the file.
pub fn read<T: FromStr<Err = ParseError>>(path: &Path) -> anyhow::Result<T> {
    let parse = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_CONTRACT_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_CONTRACT_BYTES, "it may be at most {} MiB", MAX_CONTRACT_BYTES >> 20);
        Ok(String::from_utf8(bytes).context("it must be saved as UTF-8")?.parse()?)
    };
    parse().with_context(|| path.display().to_string())
}
