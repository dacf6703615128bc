//! What describes a target: the flags for one, or the file of `--config` for many.

use std::{
    collections::BTreeSet,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    time::Duration,
};

use readygate::{
    contract::{Label, ParseError, RoleBindings, bundled},
    postgres::{Address, addresses},
};
use serde::Deserialize;
use toml::Spanned;

/// Lag is known only to within the time between polls, so a lower limit would drop healthy standbys.
const LAGS: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_hours(24);

/// One database, and what to judge it by.
#[derive(Clone)]
pub(super) struct Target {
    /// The target that the flags describe has none.
    pub(super) name: Option<String>,
    /// The URL and the password file, which are kept to tell when they have changed.
    pub(super) login: (String, Option<PathBuf>),
    pub(super) addresses: Vec<Address>,
    /// With this, it vouches for reading from the standbys.
    pub(super) max_lag: Option<Duration>,
    pub(super) contracts: Vec<String>,
    pub(super) overrides: Option<PathBuf>,
    pub(super) roles: RoleBindings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    target: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Spanned<Label>,
    database_url: Spanned<String>,
    contracts: Spanned<Vec<String>>,
    max_lag: Option<Spanned<String>>,
    password_file: Option<PathBuf>,
    overrides: Option<PathBuf>,
    #[serde(default)]
    roles: RoleBindings,
}

/// The targets of a file that lies in `folder`, from which its relative paths start.
pub(super) fn parse(text: &str, folder: &Path) -> Result<Vec<Target>, ParseError> {
    let file: File = toml::from_str(text).map_err(|error| ParseError::of(text, &error))?;
    // An empty file is most likely one that is being written.
    if file.target.is_empty() {
        return Err(ParseError::at(text, 0, "there is no [[target]]"));
    }
    let (mut targets, mut names) = (Vec::new(), BTreeSet::new());
    for Entry { name, database_url, contracts, max_lag, password_file, overrides, roles } in file.target {
        if !names.insert(name.get_ref().clone()) {
            return Err(ParseError::at(text, name.span().start, &format!("two targets are called {}", name.get_ref())));
        }
        if contracts.get_ref().is_empty() {
            return Err(ParseError::at(text, contracts.span().start, "a target needs at least one contract"));
        }
        let read_lag = |lag: Spanned<String>| {
            let time = humantime::parse_duration(lag.get_ref()).ok().filter(|time| LAGS.contains(time));
            time.ok_or_else(|| {
                ParseError::at(text, lag.span().start, "max_lag is a time from 1s to 24h, such as \"10s\"")
            })
        };
        let password_file = password_file.map(|file| folder.join(file));
        let addresses = addresses(database_url.get_ref(), password_file.as_deref())
            .map_err(|error| ParseError::at(text, database_url.span().start, &error.to_string()))?;
        let place =
            |name: String| if bundled(&name).is_some() { name } else { folder.join(name).display().to_string() };
        targets.push(Target {
            name: Some(name.into_inner().to_string()),
            login: (database_url.into_inner(), password_file),
            addresses,
            max_lag: max_lag.map(read_lag).transpose()?,
            contracts: contracts.into_inner().into_iter().map(place).collect(),
            overrides: overrides.map(|file| folder.join(file)),
            roles,
        });
    }
    Ok(targets)
}
