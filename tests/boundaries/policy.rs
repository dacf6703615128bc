//! `boundaries.toml`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// The path of each manifest.
    pub packages: BTreeSet<String>,
    /// By kind: `normal`, `build` or `dev`.
    pub dependencies: BTreeMap<String, BTreeSet<String>>,
    pub areas: BTreeMap<String, Area>,
    pub authorities: BTreeMap<String, Authority>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Area {
    pub paths: Places,
    pub above: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Authority {
    /// To use any of these is to use the authority.
    pub is: Places,
    /// Any other file that reaches it is a leak, which no allowance excuses.
    pub only_within: Places,
    /// Files that offer something narrower, so that to use them is not to reach the authority.
    #[serde(default)]
    pub wrapped_by: Places,
    /// Files that may not reach it even through those.
    #[serde(default)]
    pub never_from: Places,
    /// A reason for each file. A key is compared whole, so a folder or a pattern grants nothing.
    pub allowed: BTreeMap<String, String>,
}

/// Files, folders, and paths into other crates.
#[derive(Default, Deserialize)]
pub struct Places(pub Vec<String>);

impl Places {
    pub fn cover(&self, name: &str) -> bool {
        self.0.iter().any(|place| is_within(name, place))
    }
}

pub fn is_within(name: &str, place: &str) -> bool {
    name.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':']))
}

impl Policy {
    pub fn read(root: &Path) -> anyhow::Result<Self> {
        let policy: Self =
            toml::from_str(&fs::read_to_string(root.join("boundaries.toml"))?).context("boundaries.toml")?;
        for name in policy.areas.keys() {
            ensure!(!policy.below(name).contains(name), "boundaries.toml: the area {name} is in a cycle");
        }
        for (file, reason) in policy.authorities.values().flat_map(|authority| &authority.allowed) {
            ensure!(!reason.trim().is_empty(), "boundaries.toml: {file} is allowed for no reason");
        }
        Ok(policy)
    }

    pub fn area_of(&self, file: &str) -> Option<&String> {
        self.areas.iter().find(|(_, area)| area.paths.cover(file)).map(|(name, _)| name)
    }

    /// Every area that this one may import.
    pub fn below(&self, area: &str) -> BTreeSet<&String> {
        let next = |name: &str| self.areas.get(name).into_iter().flat_map(|area| &area.above);
        let (mut below, mut queue) = (BTreeSet::new(), Vec::from_iter(next(area)));
        while let Some(name) = queue.pop() {
            if below.insert(name) {
                queue.extend(next(name));
            }
        }
        below
    }
}
