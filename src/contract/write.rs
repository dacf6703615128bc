//! Writes a contract: sorted, with one thing to a line, so that its diff reads like the migration.

use std::{
    collections::BTreeSet,
    fmt::{self, Display, Formatter},
};

use toml_writer::{ToTomlKey, ToTomlValue, TomlStringBuilder};

use super::{
    dependencies::{OwnerRights, Partitions},
    history::{History, Migration},
    model::{Contract, Majors},
    profile::{Privileges, Profile},
    tolerances::{Alternative, Served},
    wrap::wrapped,
};
use crate::model::{Definition, Objects, Value};

impl Display for Contract {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.write_head(out)?;
        if let Some(history) = &self.history {
            write_history(out, history)?;
        }
        if let Some(capability) = &self.capability {
            writeln!(out, "\n[capability]")?;
            writeln!(out, "table = {}", string(&capability.table.to_string()))?;
            writeln!(out, "version = {}", capability.version)?;
            writeln!(out, "migration = {}", string(&capability.migration))?;
            writeln!(out, "capabilities = {}", string(&capability.capabilities.to_string()))?;
        }
        write_objects(out, "objects", &self.objects)?;
        write_objects(out, "dependencies", &self.dependencies)?;
        self.write_dependencies(out)?;

        for Alternative { item, named, may_be } in &self.alternatives.0 {
            writeln!(out, "\n[[alternatives]]\nitem = {}", string(&item.0))?;
            if let Some(named) = named {
                writeln!(out, "named = {}", string(&named.0))?;
            }
            match may_be {
                Some(definition) => writeln!(out, "may_be = {definition:#}")?,
                None => writeln!(out, "# It may be absent.")?,
            }
        }

        for (name, profile) in &self.profiles {
            let key = format!("profiles.{}", name.to_toml_key());
            writeln!(out, "\n[{key}]")?;
            write_profile(out, &key, profile)?;
            for switch in &profile.switches_to {
                writeln!(out, "\n[[{key}.switches_to]]")?;
                write_profile(out, &format!("{key}.switches_to"), switch)?;
            }
        }
        if self.has_dependencies() {
            writeln!(out, "\n# A file without this section has been cut short, and is refused.\n[end]")?;
            writeln!(out, "profiles = {}", list(self.profiles.keys()))?;
        }
        Ok(())
    }
}

impl Contract {
    fn write_head(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Majors { min, max } = self.postgresql;
        writeln!(out, "# Written by `readygate capture`. Review it as you would the migration.")?;
        writeln!(out, "format = {}", self.format)?;
        writeln!(out, "name = {}", string(&self.name))?;
        writeln!(out, "version = {}", string(&self.version))?;
        writeln!(out, "postgresql = {{ min = {min}{} }}", max.map(|max| format!(", max = {max}")).unwrap_or_default())?;
        writeln!(out, "schemas = {}", list(&self.schemas))?;
        if let Some(exact) = &self.exact {
            writeln!(out, "exact = {}", list(exact))?;
        }
        if let Some(encoding) = &self.encoding {
            writeln!(out, "encoding = {}", string(encoding))?;
        }
        write_if_any(out, "ignore", &self.ignore)?;
        write_if_any(out, "closes", &self.closes)?;
        for Served { contract, digest, accepted } in &self.serves {
            writeln!(out, "\n[[serves]]\ncontract = {}\ndigest = {}", string(contract), string(digest))?;
            write_if_any(out, "accepted", accepted)?;
        }
        Ok(())
    }

    fn write_dependencies(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if !self.extensions.is_empty() {
            writeln!(out, "\n[extensions]")?;
        }
        for (name, version) in &self.extensions {
            writeln!(out, "{} = {}", name.to_toml_key(), string(version))?;
        }

        for (kind, named) in &self.owners {
            for (name, OwnerRights { every_table, privileges, policies }) in named {
                writeln!(out, "\n[owners.{kind}.{}]", name.to_toml_key())?;
                if *every_table {
                    writeln!(out, "every_table = true")?;
                }
                write_privileges(out, "privileges.", privileges)?;
                for (table, policies) in policies {
                    writeln!(out, "policies.{} = {}", table.to_toml_key(), list(policies))?;
                }
            }
        }

        if !self.partitions.is_empty() {
            writeln!(out, "\n[partitions]")?;
        }
        for (table, partitions) in &self.partitions {
            writeln!(out, "{} = {partitions}", table.to_toml_key())?;
        }

        if !self.each_partition.is_empty() {
            writeln!(out, "\n[each_partition]")?;
        }
        for (table, required) in &self.each_partition {
            writeln!(out, "{} = [", table.to_toml_key())?;
            required.iter().try_for_each(|definition| writeln!(out, "  {definition:#},"))?;
            writeln!(out, "]")?;
        }
        Ok(())
    }
}

fn write_history(out: &mut Formatter<'_>, history: &History) -> fmt::Result {
    writeln!(out, "\n[history]")?;
    writeln!(out, "tool = {}", string(&history.tool.to_string()))?;
    writeln!(out, "table = {}", string(&history.table.to_string()))?;
    let History { column, stream, dialect, baseline, .. } = history;
    for (key, value) in [("column", column), ("stream", stream), ("dialect", dialect), ("baseline", baseline)] {
        if let Some(value) = value {
            writeln!(out, "{key} = {}", string(value))?;
        }
    }
    if let Some(earlier) = &history.earlier {
        writeln!(out, "earlier = [")?;
        earlier.iter().try_for_each(|revision| writeln!(out, "  {},", string(revision)))?;
        writeln!(out, "]")?;
    }
    writeln!(out, "migrations = [")?;
    for Migration { id, checksums, optional } in &history.migrations {
        let checksums = if checksums.is_empty() { String::new() } else { format!(", checksums = {}", list(checksums)) };
        writeln!(out, "  {{ id = {}{checksums}{} }},", string(id), if *optional { ", optional = true" } else { "" })?;
    }
    writeln!(out, "]")
}

fn write_objects(out: &mut Formatter<'_>, section: &str, objects: &Objects) -> fmt::Result {
    for (kind, named) in objects {
        for (name, object) in named {
            writeln!(out, "\n[{section}.{kind}.{}]", name.to_toml_key())?;
            for assignment in assignments(&object.definition, true) {
                writeln!(out, "{assignment}")?;
            }
            for (kind, named) in &object.parts {
                for (name, definition) in named {
                    writeln!(out, "{kind}.{} = {definition:#}", name.to_toml_key())?;
                }
            }
        }
    }
    Ok(())
}

fn write_profile(out: &mut Formatter<'_>, key: &str, profile: &Profile) -> fmt::Result {
    writeln!(out, "role = {}", string(&profile.role))?;
    write_if_any(out, "exceptions", &profile.exceptions)?;
    write_if_any(out, "search_path", &profile.search_path)?;
    write_if_any(out, "namesakes", &profile.namesakes)?;
    write_if_any(out, "bypasses", &profile.bypasses)?;
    write_if_any(out, "unpublishable", &profile.unpublishable)?;
    write_privileges(out, "needs.", &profile.needs)?;
    writeln!(out, "\n[{key}.privileges]")?;
    write_privileges(out, "", &profile.privileges)
}

fn write_privileges(out: &mut Formatter<'_>, prefix: &str, privileges: &Privileges) -> fmt::Result {
    for (kind, named) in privileges {
        for (name, held) in named {
            writeln!(out, "{prefix}{kind}.{} = {}", name.to_toml_key(), list(held))?;
        }
    }
    Ok(())
}

fn write_if_any(out: &mut Formatter<'_>, key: &str, items: &BTreeSet<impl Display>) -> fmt::Result {
    if items.is_empty() { Ok(()) } else { writeln!(out, "{key} = {}", list(items)) }
}

/// An inline table. With `{:#}`, its long texts are wrapped.
impl Display for Definition {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{{ {} }}", assignments(self, out.alternate()).collect::<Vec<_>>().join(", "))
    }
}

impl Display for Partitions {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut assignments = vec![format!("default = {}", self.default)];
        if self.gaps {
            assignments.push("gaps = true".to_owned());
        }
        if !self.triggers.is_empty() {
            let triggers: Vec<String> = self
                .triggers
                .iter()
                .map(|(partition, own)| {
                    let own: Vec<String> = own.iter().map(ToString::to_string).collect();
                    format!("{} = [{}]", partition.to_toml_key(), own.join(", "))
                })
                .collect();
            assignments.push(format!("triggers = {{ {} }}", triggers.join(", ")));
        }
        write!(out, "{{ {} }}", assignments.join(", "))
    }
}

fn assignments(definition: &Definition, wraps: bool) -> impl Iterator<Item = String> {
    definition.iter().map(move |(attribute, value)| match value {
        Value::Flag(flag) => format!("{attribute} = {flag}"),
        Value::Text(text) => {
            format!("{attribute} = {}", wrapped(text).filter(|_| wraps).unwrap_or_else(|| string(text)))
        }
        Value::List(items) => format!("{attribute} = {}", list(items)),
    })
}

/// A TOML string on one line.
fn string(text: &str) -> String {
    let forms = TomlStringBuilder::new(text);
    forms.as_basic_pretty().or_else(|| forms.as_literal()).unwrap_or_else(|| forms.as_basic()).to_toml_value()
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", items.into_iter().map(|item| string(&item.to_string())).collect::<Vec<_>>().join(", "))
}
