//! Connection service files: named groups of keywords.

use std::path::{Path, PathBuf};

use super::{environment::Environment, error::UrlError};
use crate::secrets::{self, SecretError};

/// libpq has its folder compiled in. This is Debian's.
const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

/// The keywords of a service, from the first file that has it.
pub(super) fn pairs(service: &str, environment: &Environment) -> Result<Vec<(String, String)>, UrlError> {
    let variable = |name: &str| environment.variables.get(name).map(PathBuf::from);
    let own = variable("PGSERVICEFILE")
        .or_else(|| Some(environment.home.as_ref()?.join(".pg_service.conf")).filter(|file| file.exists()));
    let shared = variable("PGSYSCONFDIR").unwrap_or(SYSTEM_FOLDER.into()).join("pg_service.conf");
    for file in own.into_iter().chain(Some(shared).filter(|file| file.exists())) {
        if let Some(pairs) = group(&file, service)? {
            return Ok(pairs);
        }
    }
    Err(UrlError::Setting("service (or PGSERVICE) names a service that is in no service file".to_owned()))
}

fn group(file: &Path, service: &str) -> Result<Option<Vec<(String, String)>>, SecretError> {
    let (text, heading) = (secrets::text(file)?, format!("[{service}]"));
    let mut lines =
        (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    if !lines.any(|(_, line)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let pair = |(number, line): (usize, &str)| match line.split_once('=') {
        Some((keyword, value)) if keyword != "service" && !keyword.contains(' ') => Ok((keyword.into(), value.into())),
        _ => Err(SecretError::new(file, format!("line {number} must be keyword=value, and name no other service"))),
    };
    lines.take_while(|(_, line)| !line.starts_with('[')).map(pair).collect::<Result<_, _>>().map(Some)
}
