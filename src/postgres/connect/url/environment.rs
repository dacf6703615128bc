//! What the process knows that bears on a database URL.

use std::{collections::BTreeMap, path::PathBuf};

/// The variables and the home folder, as a value so that tests need not change the process's own.
#[derive(Default)]
pub(in crate::postgres::connect) struct Environment {
    pub(in crate::postgres::connect) variables: BTreeMap<String, String>,
    pub(in crate::postgres::connect) home: Option<PathBuf>,
}

impl Environment {
    pub(in crate::postgres::connect) fn of_process() -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
        Self { variables: variables.filter(|(_, value)| !value.is_empty()).collect(), home: std::env::home_dir() }
    }
}
