//! The two states that the classifier compares, as a whole and for one object.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
};

use crate::{
    contract::model::Contract,
    model::{Item, Object, ObjectKind},
};

/// Objects by kind and qualified name.
pub(super) type ObjectIndex<'a> = HashMap<(ObjectKind, &'a str), &'a Object>;

/// Classes the differences between one contract and one newer state of its objects.
pub struct Classifier<'a> {
    pub(super) old: &'a Contract,
    /// The newer state of every schema that the contract reads. A new column's domain or sequence is looked up here.
    pub(super) new: ObjectIndex<'a>,
    /// Whether both sides record the policies that apply to the owners of views and definer routines.
    pub(super) knows_owners: bool,
    /// The bare names of the old routines and operators.
    pub(super) routine_names: OnceCell<HashSet<String>>,
    /// Whether some old routine that takes varchar shares its name with another.
    pub(super) overloads_varchar: OnceCell<bool>,
}

/// A table or other object that both sides have.
#[derive(Clone, Copy)]
pub(super) struct Sides<'a> {
    pub(super) kind: ObjectKind,
    pub(super) old: &'a Object,
    pub(super) new: &'a Object,
}

impl<'a> Classifier<'a> {
    /// `knows_owners` is false if either side is of format 1.
    pub fn new(old: &'a Contract, new: impl IntoIterator<Item = (Item<'a>, &'a Object)>, knows_owners: bool) -> Self {
        let new = new.into_iter().map(|(item, object)| ((item.kind, item.name), object)).collect();
        Self { old, new, knows_owners, routine_names: OnceCell::new(), overloads_varchar: OnceCell::new() }
    }
}
