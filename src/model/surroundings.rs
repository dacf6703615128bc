//! What a build depends on besides the objects of its schemas.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    authority::Setting,
    object::{ObjectKind, PartKind},
    privilege::Action,
    read_error::ReadError,
};

/// An object in a schema that may be on a `search_path`, with the bare name of one in the scope, or of a built-in routine.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Namesake {
    /// Its qualified name, as SQL spells it, with the argument types of a routine.
    pub name: String,
    /// Its unquoted schema.
    pub schema: String,
    /// The qualified name that it competes with, without argument types.
    pub of: String,
    /// That one's unquoted schema.
    pub of_schema: String,
    /// A routine competes from anywhere on the path, and a relation or type only from earlier on it.
    pub is_routine: bool,
}

/// A change that PostgreSQL refuses, because a publication cannot identify the table's rows.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct UnpublishableWrite {
    /// The table's qualified name. For a partition, this is its root's.
    pub table: String,
    /// UPDATE or DELETE.
    pub action: Action,
    /// The publication's unquoted name.
    pub publication: String,
}

/// What a database takes from its server's files and settings, which change with no transaction.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Installation {
    /// The database's encoding.
    pub encoding: String,
    /// The server's own `search_path` and `row_security`. One that a setting for readygate's login hides is absent.
    pub settings: BTreeMap<Setting, String>,
    /// The version of each extension, by unquoted name.
    pub extensions: BTreeMap<String, String>,
    /// The extensions whose control files the server lacks.
    pub without_files: Vec<String>,
    /// The collations in use whose library is no longer of the recorded version.
    pub stale_collations: Vec<String>,
    /// Why those last two could not be looked for.
    pub unread: Option<ReadError>,
}

/// An object, by its kind and qualified name.
pub type ObjectName = (ObjectKind, String);

/// One object's use of another, as PostgreSQL records it. Only a capture reads these.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Usage {
    /// The object that uses the other. A partition counts as its table.
    pub user: ObjectName,
    /// The part of it that does.
    pub part: Option<(PartKind, String)>,
    /// What it is used for.
    pub purpose: Purpose,
    /// The object that is used, unless it is of a kind that no schema holds, such as a language.
    pub used: Option<ObjectName>,
    /// The unquoted name of the extension that the used object belongs to.
    pub extension: Option<String>,
}

/// What an object is used for, which decides who needs a privilege on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// As a type, a parent, a trigger's function or a key's target. That takes no privilege.
    Structure,
    /// In a default, a constraint or an index, which whoever writes a row evaluates.
    Writing,
    /// In a policy or a routine, which any user of the object evaluates.
    Running,
    /// In a view or a rule, which reaches tables as its owner, and calls functions as its user.
    Rewriting,
    /// Perhaps not at all: the table's name is a word in the body of a definer routine.
    Naming,
}
