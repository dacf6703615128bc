//! What libpq asks of the files that a login reads.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::url::Settings;
use crate::secrets::{SecretError, regular};

/// A file that a keyword names, or else its usual place in the home folder.
pub(super) struct OptionalFile {
    path: Option<PathBuf>,
    /// It was named, or there at the start. So a file that is briefly gone cannot turn a check off.
    expected: bool,
}

impl OptionalFile {
    pub(super) fn of(settings: &Settings, keyword: &str, usual: &str) -> Self {
        let named = settings.get(keyword).map(PathBuf::from);
        let usual = settings.at_home(usual);
        Self { expected: named.is_some() || usual.as_deref().is_some_and(Path::exists), path: named.or(usual) }
    }

    /// Its path, if it is to be read now.
    pub(super) fn in_use(&self) -> Result<Option<&Path>, SecretError> {
        let path = self.path.as_deref().filter(|path| self.expected || path.exists());
        path.map(|path| regular(path).map(|_| path)).transpose()
    }
}

/// A passfile is for its owner alone.
pub(super) fn private(file: &Path) -> Result<(), SecretError> {
    let open_to_others = regular(file)?.mode() & 0o077 != 0;
    if open_to_others { Err(SecretError::new(file, "others have access to it; give it mode 0600")) } else { Ok(()) }
}

/// So is a key, except that root may let a group read it.
pub(super) fn private_or_roots(file: &Path) -> Result<(), SecretError> {
    let metadata = regular(file)?;
    if metadata.uid() == 0 && metadata.mode() & 0o037 == 0 { Ok(()) } else { private(file) }
}
