//! The file that a capture writes.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::Context;
use readygate::contract::{Contract, Label};

use crate::text_file;

/// What `--output` names.
pub(super) enum Output {
    File(PathBuf),
    /// The contract goes in here, as `NAME-VERSION.toml`.
    Folder(PathBuf),
}

impl Output {
    pub(super) fn of(output: Option<&Path>) -> Self {
        match output {
            None => Self::Folder(PathBuf::new()),
            Some(path) if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                Self::Folder(path.to_owned())
            }
            Some(path) => Self::File(path.to_owned()),
        }
    }

    /// The file for this contract.
    pub(super) fn file(&self, name: &str, version: &str) -> PathBuf {
        match self {
            Self::File(file) => file.clone(),
            Self::Folder(folder) => folder.join(format!("{name}-{version}.toml")),
        }
    }

    /// The number after the highest that the folder has for this name, so that no release's contract is written over.
    pub(super) fn next_version(&self, name: &str) -> anyhow::Result<Label> {
        let mut highest = 0;
        if let Self::Folder(folder) = self {
            // A folder that cannot be listed is yet to be made, or will refuse the write too.
            for entry in fs::read_dir(folder.join(".")).into_iter().flatten().flatten() {
                let number =
                    |file: &str| file.strip_prefix(name)?.strip_prefix('-')?.strip_suffix(".toml")?.parse().ok();
                highest = entry.file_name().to_str().and_then(number).unwrap_or(0_u64).max(highest);
            }
        }
        highest.saturating_add(1).to_string().parse().map_err(anyhow::Error::msg)
    }

    /// Writes the contract, and gives the file that it went to.
    pub(super) fn write(&self, contract: &Contract) -> anyhow::Result<PathBuf> {
        let file = self.file(&contract.name, &contract.version);
        if let Self::Folder(folder) = self {
            fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        }
        write(&file, &contract.to_string()).with_context(|| format!("cannot write {}", file.display()))?;
        Ok(file)
    }
}

/// The contract that is about to be written over. Anything else there is an error, so that no review is lost.
pub(super) fn replaced(output: &Path) -> anyhow::Result<Option<Contract>> {
    let has_content = output != Path::new("-") && output.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    has_content
        .then(|| text_file::read(output, str::parse).context("mend or remove the file that is to be replaced"))
        .transpose()
}

/// A file is replaced whole or not at all, since a server may be reading it.
fn write(output: &Path, text: &str) -> io::Result<()> {
    if output == Path::new("-") {
        return io::stdout().write_all(text.as_bytes());
    }
    let existing = fs::metadata(output).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(output, text);
    }
    let output = if existing.is_some() { output.canonicalize()? } else { std::path::absolute(output)? };
    let permissions = existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
    let mut draft =
        tempfile::Builder::new().permissions(permissions).tempfile_in(output.parent().unwrap_or(&output))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(output).map(drop).map_err(|failure| failure.error)
}
