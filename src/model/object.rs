//! Schema objects. Every kind has one shape, a set of attributes, so one comparison serves them all.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, MapAccess, Visitor},
};
use strum::{Display, EnumString};

/// Objects by kind, then by qualified name.
pub type Objects = BTreeMap<ObjectKind, BTreeMap<String, Arc<Object>>>;

/// Declares an enum whose variants are known everywhere by their names in snake case.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, strum::VariantArray, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        #[allow(missing_docs, reason = "these are PostgreSQL's own terms")]
        pub enum $name { $($variant),* }
    };
}
pub(super) use named;

named! {
    /// What a schema can hold.
    ObjectKind {
        Extension, Type, Domain, Sequence, Table, ForeignTable, View, MaterializedView, Function, Procedure, Aggregate,
        Operator, OperatorClass, OperatorFamily, Collation, Conversion, Statistics, TextSearchConfiguration,
        TextSearchDictionary, TextSearchParser, TextSearchTemplate,
    }
}

named! {
    /// What exists only inside another object.
    PartKind { Column, Constraint, Index, Trigger, Policy, Rule }
}

named! {
    /// One fact about an object. A fact that has PostgreSQL's default is left out.
    Attribute {
        // What it is.
        Form, Type, Returns, Language, Collation, NotNull, Identity, Generated, Unique, Command, Restrictive,
        Roles, Unlogged, AccessMethod, ReplicaIdentity, RowSecurity, ForceRowSecurity, PartitionOf, Inherits,
        InheritedBy, Server, Start, Increment, Min, Max, Cache, Cycle, OwnedBy, Volatility, Strict, SecurityDefiner,
        Leakproof, Parallel, Properties,
        // Text that may hold constants.
        Arguments, Default, Sql, Using, WithCheck, PartitionBy, Labels, Options, Body,
        // What state it is in.
        Invalid, NotNullUnvalidated, Unpopulated, Fires, DisabledOnPartition, TriggersDisabled,
        // Notes for the classifier, which are never compared.
        OfDomain, OverloadsBuiltIn, ChildrenWithoutKeys, BodyWithLineFeeds,
    }
}

impl Attribute {
    /// Whether its value may hold an expression or constant, and so must not leave a server.
    pub fn is_private(self) -> bool {
        use Attribute::*;
        matches!(self, Arguments | Default | Sql | Using | WithCheck | PartitionBy | Labels | Options | Body)
    }

    /// Whether it only helps to class some other difference. Format 1 has none of these.
    pub fn is_note(self) -> bool {
        self >= Self::OfDomain
    }
}

/// An attribute's value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected true, a string or a list of strings")]
pub enum Value {
    /// Always true: a false flag is left out.
    Flag(bool),
    /// A name, a number or an expression.
    Text(String),
    /// Several names.
    List(Vec<String>),
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(out),
            Self::Text(text) => text.fmt(out),
            Self::List(items) => items.join(", ").fmt(out),
        }
    }
}

/// The attributes of an object or a part, in order. Most have one or two, and a map would take five times the room.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(from = "BTreeMap<Attribute, Value>")]
pub struct Definition(Vec<(Attribute, Value)>);

impl Definition {
    /// The attribute's value.
    pub fn get(&self, attribute: Attribute) -> Option<&Value> {
        self.iter().find_map(|(its, value)| (its == attribute).then_some(value))
    }

    /// Each attribute that it has.
    pub fn iter(&self) -> impl Iterator<Item = (Attribute, &Value)> {
        self.0.iter().map(|(attribute, value)| (*attribute, value))
    }

    /// Adds or replaces an attribute.
    pub fn set(&mut self, attribute: Attribute, value: Value) {
        match self.0.binary_search_by_key(&attribute, |(its, _)| *its) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (attribute, value)),
        }
    }

    /// Whether it has the attribute at all.
    pub fn has(&self, attribute: Attribute) -> bool {
        self.get(attribute).is_some()
    }

    /// The attribute's text, which is empty if it has none.
    pub fn text(&self, attribute: Attribute) -> &str {
        if let Some(Value::Text(text)) = self.get(attribute) { text } else { "" }
    }

    /// Whether it is that of a view which lends nobody its owner's rights.
    pub fn runs_as_invoker(&self) -> bool {
        self.list(Attribute::Properties).iter().any(|property| property == "security_invoker")
    }

    /// The attribute's list, which is empty if it has none.
    pub fn list(&self, attribute: Attribute) -> &[String] {
        if let Some(Value::List(items)) = self.get(attribute) { items } else { &[] }
    }
}

impl FromIterator<(Attribute, Value)> for Definition {
    /// Drops false flags and empty lists, so that definitions with the same meaning are equal.
    fn from_iter<I: IntoIterator<Item = (Attribute, Value)>>(attributes: I) -> Self {
        let mut definition = Self::default();
        let says_something = |value: &Value| *value != Value::Flag(false) && *value != Value::List(Vec::new());
        attributes
            .into_iter()
            .filter(|(_, value)| says_something(value))
            .for_each(|(attribute, value)| definition.set(attribute, value));
        definition
    }
}

impl Serialize for Definition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl From<BTreeMap<Attribute, Value>> for Definition {
    fn from(attributes: BTreeMap<Attribute, Value>) -> Self {
        attributes.into_iter().collect()
    }
}

/// One of the roles that a policy applies to, other than `public` and `owner`, as [`Attribute::Roles`] lists it.
#[derive(Debug, Clone, Copy)]
pub enum PolicyRole<'a> {
    /// A role, by its name in this database.
    Role(&'a str),
    /// Whichever role plays this profile, so that one contract serves every environment.
    Profile(&'a str),
}

impl PolicyRole<'_> {
    /// Whether an entry of that list is sure to cover the build: it is PUBLIC, or one of the contract's profiles.
    pub fn covers_the_build(entry: &str) -> bool {
        entry == "public" || entry.starts_with(&PolicyRole::Profile("").to_string())
    }
}

impl fmt::Display for PolicyRole<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Role(name) => write!(out, "role {name}"),
            Self::Profile(name) => write!(out, "profile {name}"),
        }
    }
}

/// An object, with its columns, constraints and other parts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Object {
    /// Its own attributes.
    #[serde(flatten)]
    pub definition: Definition,
    /// By kind, then by name.
    #[serde(flatten)]
    pub parts: BTreeMap<PartKind, BTreeMap<String, Definition>>,
}

impl Object {
    /// Its parts of one kind, by name.
    pub fn parts_of(&self, kind: PartKind) -> impl Iterator<Item = (&String, &Definition)> {
        self.parts.get(&kind).into_iter().flatten()
    }

    /// A table's row security alone: whether it is on, and if so its policies.
    pub fn row_security(&self) -> Self {
        let flags =
            [Attribute::RowSecurity, Attribute::ForceRowSecurity].map(|it| (it, Value::Flag(self.definition.has(it))));
        let policies =
            self.parts.get_key_value(&PartKind::Policy).filter(|_| self.definition.has(Attribute::RowSecurity));
        Self {
            definition: flags.into_iter().collect(),
            parts: policies.map(|(kind, all)| (*kind, all.clone())).into_iter().collect(),
        }
    }

    /// Its part of this kind and unquoted name.
    pub fn part(&self, kind: PartKind, name: &str) -> Option<&Definition> {
        self.parts.get(&kind)?.get(name)
    }
}

// This is not derived, because `flatten` would lose the line number of an error.
impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor)
    }
}

struct ObjectVisitor;

enum Key {
    Attribute(Attribute),
    Part(PartKind),
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let key = String::deserialize(deserializer)?;
        let known = key.parse().map(Self::Part).or_else(|_| key.parse().map(Self::Attribute));
        known.map_err(|_| D::Error::custom(format!("unknown key `{key}`")))
    }
}

impl<'de> Visitor<'de> for ObjectVisitor {
    type Value = Object;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a table of attributes and parts")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Object, A::Error> {
        let mut attributes = BTreeMap::<Attribute, Value>::new();
        let mut parts = BTreeMap::<PartKind, BTreeMap<String, Definition>>::new();
        while let Some(key) = entries.next_key()? {
            match key {
                Key::Attribute(attribute) => drop(attributes.insert(attribute, entries.next_value()?)),
                Key::Part(kind) => drop(parts.insert(kind, entries.next_value()?)),
            }
        }
        parts.retain(|_, named| !named.is_empty());
        Ok(Object { definition: attributes.into(), parts })
    }
}
