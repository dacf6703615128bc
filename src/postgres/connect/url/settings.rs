//! The value of each keyword: from the URL, else from its service, else from the environment.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{environment::Environment, error::UrlError, keywords::Keyword, service, syntax};

/// The settings of one URL. Every value in it is one that its keyword takes.
pub(in crate::postgres::connect) struct Settings {
    values: BTreeMap<&'static str, String>,
    home: Option<PathBuf>,
}

impl Settings {
    pub(in crate::postgres::connect) fn of(url: &str, environment: &Environment) -> Result<Self, UrlError> {
        let mut values: BTreeMap<_, _> = syntax::pairs(url)?.into_iter().map(known).collect::<Result<_, _>>()?;
        let variable = |name: &str| environment.variables.get(name);
        if let Some(name) = values.get("service").or(variable("PGSERVICE")).filter(|name| !name.is_empty()) {
            for pair in service::pairs(name, environment)? {
                let (keyword, value) = known(pair)
                    .map_err(|_| UrlError::Setting("the service has a keyword that psql does not know".to_owned()))?;
                values.entry(keyword).or_insert(value);
            }
        }
        for keyword in Keyword::all() {
            if let Some(value) = keyword.variable.and_then(variable) {
                values.entry(keyword.name).or_insert(value.clone());
            }
        }
        if variable("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            values.entry("sslmode").or_insert("require".to_owned());
        }
        // An empty value has hidden its variable, and now stands for the default.
        values.retain(|_, value| !value.is_empty());
        values.iter().try_for_each(|(name, value)| Keyword::named(name)?.check(value))?;
        Ok(Self { values, home: environment.home.clone() })
    }

    pub(in crate::postgres::connect) fn get(&self, keyword: &str) -> Option<&str> {
        self.values.get(keyword).map(String::as_str)
    }

    pub(in crate::postgres::connect) fn is(&self, keyword: &str, value: &str) -> bool {
        self.get(keyword).is_some_and(|given| given.eq_ignore_ascii_case(value))
    }

    pub(in crate::postgres::connect) fn at_home(&self, file: impl AsRef<Path>) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(file))
    }
}

fn known((name, value): (String, String)) -> Result<(&'static str, String), UrlError> {
    if name == "requiressl" {
        return Ok(("sslmode", if value.starts_with('1') { "require" } else { "prefer" }.to_owned()));
    }
    Ok((Keyword::named(&name)?.name, value))
}
