//! Writes a contract: sorted, with one thing to a line, so that its diff reads like the migration.

use std::fmt::{self, Display, Formatter};

use toml_writer::{ToTomlKey, ToTomlValue, TomlStringBuilder};

use super::{
    history::{History, Migration},
    model::{Contract, Majors},
    tolerances::{Alternative, Served},
};
use crate::model::{Definition, Value};

impl Display for Contract {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Majors { min, max } = self.postgresql;
        writeln!(out, "# Written by `readygate capture`. Review it as you would the migration.")?;
        writeln!(out, "format = {}", self.format)?;
        writeln!(out, "name = {}", string(&self.name))?;
        writeln!(out, "version = {}", string(&self.version))?;
        writeln!(out, "postgresql = {{ min = {min}, max = {max} }}")?;
        writeln!(out, "schemas = {}", list(&self.schemas))?;
        if !self.ignore.is_empty() {
            writeln!(out, "ignore = {}", list(&self.ignore))?;
        }

        for Served { contract, digest, accepted } in &self.serves {
            writeln!(out, "\n[[serves]]\ncontract = {}\ndigest = {}", string(contract), string(digest))?;
            if !accepted.is_empty() {
                writeln!(out, "accepted = {}", list(accepted))?;
            }
        }

        if let Some(history) = &self.history {
            writeln!(out, "\n[history]")?;
            writeln!(out, "tool = {}", string(&history.tool.to_string()))?;
            writeln!(out, "table = {}", string(&history.table.to_string()))?;
            let History { column, stream, dialect, baseline, .. } = history;
            for (key, value) in [("column", column), ("stream", stream), ("dialect", dialect), ("baseline", baseline)] {
                if let Some(value) = value {
                    writeln!(out, "{key} = {}", string(value))?;
                }
            }
            writeln!(out, "migrations = [")?;
            for Migration { id, checksums, optional } in &history.migrations {
                let checksums =
                    if checksums.is_empty() { String::new() } else { format!(", checksums = {}", list(checksums)) };
                writeln!(
                    out,
                    "  {{ id = {}{checksums}{} }},",
                    string(id),
                    if *optional { ", optional = true" } else { "" }
                )?;
            }
            writeln!(out, "]")?;
        }

        if let Some(capability) = &self.capability {
            writeln!(out, "\n[capability]")?;
            writeln!(out, "table = {}", string(&capability.table.to_string()))?;
            writeln!(out, "version = {}", capability.version)?;
            writeln!(out, "migration = {}", string(&capability.migration))?;
            writeln!(out, "capabilities = {}", string(&capability.capabilities.to_string()))?;
        }

        for (kind, named) in &self.objects {
            for (name, object) in named {
                writeln!(out, "\n[objects.{kind}.{}]", name.to_toml_key())?;
                for assignment in assignments(&object.definition) {
                    writeln!(out, "{assignment}")?;
                }
                for (kind, named) in &object.parts {
                    for (name, definition) in named {
                        writeln!(out, "{kind}.{} = {definition}", name.to_toml_key())?;
                    }
                }
            }
        }

        if !self.each_partition.is_empty() {
            writeln!(out, "\n[each_partition]")?;
        }
        for (table, required) in &self.each_partition {
            writeln!(out, "{} = [", table.to_toml_key())?;
            required.iter().try_for_each(|definition| writeln!(out, "  {definition},"))?;
            writeln!(out, "]")?;
        }

        for Alternative { item, named, may_be } in &self.alternatives.0 {
            writeln!(out, "\n[[alternatives]]\nitem = {}", string(&item.0))?;
            if let Some(named) = named {
                writeln!(out, "named = {}", string(&named.0))?;
            }
            match may_be {
                Some(definition) => writeln!(out, "may_be = {definition}")?,
                None => writeln!(out, "# It may be absent.")?,
            }
        }

        for (name, profile) in &self.profiles {
            let name = name.to_toml_key();
            writeln!(out, "\n[profiles.{name}]\nrole = {}", string(&profile.role))?;
            if !profile.exceptions.is_empty() {
                writeln!(out, "exceptions = {}", list(&profile.exceptions))?;
            }
            writeln!(out, "\n[profiles.{name}.privileges]")?;
            for (kind, named) in &profile.privileges {
                for (name, held) in named {
                    writeln!(out, "{kind}.{} = {}", name.to_toml_key(), list(held))?;
                }
            }
        }
        Ok(())
    }
}

impl Display for Definition {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{{ {} }}", assignments(self).collect::<Vec<_>>().join(", "))
    }
}

fn assignments(definition: &Definition) -> impl Iterator<Item = String> {
    definition.iter().map(|(attribute, value)| match value {
        Value::Flag(flag) => format!("{attribute} = {flag}"),
        Value::Text(text) => format!("{attribute} = {}", string(text)),
        Value::List(items) => format!("{attribute} = {}", list(items)),
    })
}

/// A TOML string. It never takes the multi-line form, whose value would change with the file's line ends.
fn string(text: &str) -> String {
    let forms = TomlStringBuilder::new(text);
    forms.as_basic_pretty().or_else(|| forms.as_literal()).unwrap_or_else(|| forms.as_basic()).to_toml_value()
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", items.into_iter().map(|item| string(&item.to_string())).collect::<Vec<_>>().join(", "))
}
