//! What a check finds, while it is still typed. A [`Problem`] becomes a [`Finding`] only when it is reported.

use strum::Display;

use super::{
    authority::Setting,
    consequence::Consequence,
    item::OwnedItem,
    name::{HostName, TableName},
    privilege::{Power, Privilege, Property, Target},
    verdict::{Finding, FindingKind, SideBySide},
};

/// What a problem is about. It displays as a finding's `object`.
///
/// Those words are the finding's name, which a waiver stores and must equal, so they never change. Every other rule
/// matches on the variant.
#[derive(Debug, Clone, PartialEq, Eq, Display)]
#[allow(missing_docs, reason = "each is described by its text")]
pub enum Reference {
    #[strum(to_string = "contract {0}")]
    Contract(String),
    #[strum(to_string = "target {0}")]
    Target(String),
    #[strum(to_string = "host {0}")]
    Host(HostName),
    #[strum(to_string = "PostgreSQL {0}")]
    Major(u32),
    #[strum(to_string = "the system catalogs")]
    Catalogs,
    #[strum(to_string = "definitions in schema {0}")]
    Definitions(String),
    #[strum(to_string = "table {0}")]
    Ledger(TableName),
    #[strum(to_string = "migration {0}")]
    Migration(String),
    #[strum(to_string = "capability {0}")]
    Capability(String),
    #[strum(to_string = "schema {0}")]
    Schema(String),
    #[strum(to_string = "{0}")]
    Item(OwnedItem),
    #[strum(to_string = "the files of extensions and collations")]
    Files,
    #[strum(to_string = "the database's encoding")]
    Encoding,
    #[strum(to_string = "name {name} for {role}")]
    Name { name: String, role: String },
    #[strum(to_string = "table {table} for {role}")]
    TableForRole { table: String, role: String },
    #[strum(to_string = "profile {0}")]
    Profile(String),
    #[strum(to_string = "role {0}")]
    Role(String),
    #[strum(to_string = "{power} for {role}")]
    Power { power: Power, role: String },
    #[strum(to_string = "{property} for {role}")]
    Ownership { property: Property, role: String },
    #[strum(to_string = "{setting} for {role}")]
    Setting { setting: Setting, role: String },
    #[strum(to_string = "{privilege} on {target} for {role}")]
    Privilege { privilege: Privilege, target: Target, role: String },
}

/// One thing that a check found wrong, or could not decide.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    /// What sort of thing is wrong.
    pub kind: FindingKind,
    /// What it is about.
    pub about: Reference,
    /// What it does to the build, if it is a difference from the contract.
    pub consequence: Option<Consequence>,
    /// What the contract asks for, in words.
    pub expected: String,
    /// What was there instead, in words.
    pub found: String,
    /// What to do, if more can be said than the usual remedy for its kind.
    pub remedy: Option<String>,
    /// The expressions that differ. These must not leave a server.
    pub definitions: Vec<SideBySide>,
}

impl Problem {
    /// A problem with nothing more to say.
    pub fn new(kind: FindingKind, about: Reference) -> Self {
        let (consequence, expected, found, remedy, definitions) = Default::default();
        Self { kind, about, consequence, expected, found, remedy, definitions }
    }

    /// A difference from the contract.
    pub fn classed(kind: FindingKind, about: Reference, consequence: Consequence) -> Self {
        Self { consequence: Some(consequence), ..Self::new(kind, about) }
    }

    /// Adds what the contract asks for.
    pub fn expected(self, expected: impl Into<String>) -> Self {
        Self { expected: expected.into(), ..self }
    }

    /// Adds what was there instead.
    pub fn found(self, found: impl Into<String>) -> Self {
        Self { found: found.into(), ..self }
    }
}

impl From<Problem> for Finding {
    fn from(Problem { kind, about, consequence, expected, found, remedy, definitions }: Problem) -> Self {
        let remedy = remedy.unwrap_or_else(|| kind.remedy().to_owned());
        let (class, why) = consequence.map(|it| (it.class(), it.to_string())).unzip();
        Self {
            kind,
            object: about.to_string(),
            class,
            why: why.unwrap_or_default(),
            expected,
            found,
            remedy,
            definitions,
        }
    }
}
