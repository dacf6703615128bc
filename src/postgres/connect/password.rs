//! Where the password comes from.

use std::path::{Path, PathBuf};

use super::{
    files,
    passfile::{self, PassfileKey},
    url::Settings,
};
use crate::secrets::{self, SecretError};

pub(super) enum Password {
    /// `--password-file`.
    File(PathBuf),
    /// From the URL, its service or `PGPASSWORD`.
    Given(String),
    NamedPassfile(PathBuf, PassfileKey),
    /// `~/.pgpass`, which nobody asked for. As in psql, it is passed over unless it is there and private.
    UsualPassfile(PathBuf, PassfileKey),
    None,
}

impl Password {
    /// The first source that there is.
    pub(super) fn of(settings: &Settings, file: Option<&Path>, wanted: PassfileKey) -> Self {
        match (file, settings.get("password"), settings.get("passfile")) {
            (Some(file), ..) => Self::File(file.to_owned()),
            (_, Some(password), _) => Self::Given(password.to_owned()),
            // The customary way to turn ~/.pgpass off.
            (.., Some("/dev/null")) => Self::None,
            (.., Some(passfile)) => Self::NamedPassfile(passfile.into(), wanted),
            _ => settings.at_home(".pgpass").map_or(Self::None, |passfile| Self::UsualPassfile(passfile, wanted)),
        }
    }

    /// The password as it is now. This may block.
    pub(super) fn read(&self) -> Result<Option<Vec<u8>>, SecretError> {
        match self {
            Self::File(file) => only_line(file).map(Some),
            Self::Given(password) => Ok(Some(password.clone().into_bytes())),
            Self::NamedPassfile(file, wanted) => files::private(file).and_then(|()| passfile::look_up(file, wanted)),
            Self::UsualPassfile(file, wanted) if files::private(file).is_ok() => passfile::look_up(file, wanted),
            Self::UsualPassfile(..) | Self::None => Ok(None),
        }
    }
}

/// Spaces are kept, since a password may begin or end with one.
fn only_line(file: &Path) -> Result<Vec<u8>, SecretError> {
    let text = secrets::text(file)?;
    match text.split(['\r', '\n']).filter(|line| !line.trim().is_empty()).collect::<Vec<_>>()[..] {
        _ if text.contains('\0') => Err(SecretError::new(file, "it must be text, saved as UTF-8")),
        [] => Err(SecretError::new(file, "it holds no password")),
        [password] => Ok(password.into()),
        _ => Err(SecretError::new(file, "it must hold the password alone, on one line")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn password_in(content: &str) -> Result<Vec<u8>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        only_line(file.path()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_password_file_loses_its_line_ends_and_nothing_else() {
        for content in [" pä:ss ", " pä:ss \n", "\u{feff} pä:ss \r\n", "\n pä:ss \n \n"] {
            assert_eq!(password_in(content).unwrap(), " pä:ss ".as_bytes(), "{content:?}");
        }
    }

    #[test]
    fn a_file_that_is_not_one_password_is_refused_without_being_quoted() {
        for (content, reason) in [("\n", "no password"), ("hunter2\nhunter3", "one line"), ("h\0u\0", "UTF-8")] {
            let message = password_in(content).unwrap_err();
            assert!(message.contains(reason) && !message.contains("hunter"), "{message}");
        }
    }
}
