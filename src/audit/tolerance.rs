//! The differences that a contract has been told to expect: what it ignores, its alternatives, and the ways to the
//! contracts that serve it. None of them is reported.

use std::collections::BTreeSet;

use super::question::Terms;
use crate::{
    contract::{Contract, Difference, ItemLabel, finished, sql::Rule},
    model::{Attribute, Definition, Item, ObjectKind, PartKind, Value},
};

/// Decides which differences from the build's own contract are no problem.
pub(super) struct Tolerance<'a> {
    pub(super) terms: &'a Terms,
    pub(super) all: &'a [Difference<'a>],
    /// The objects with expressions that could not be read, so that the lack of one proves nothing.
    pub(super) unread: BTreeSet<(ObjectKind, &'a str)>,
    /// Whether the check cannot pass for want of those.
    pub(super) is_partial: bool,
}

impl Tolerance<'_> {
    pub(super) fn allows(&self, difference: &Difference) -> bool {
        let Terms { contract, successors, .. } = self.terms;
        self.terms.ignores(difference.item, difference.found.or(difference.expected))
            || self.fits(difference, contract, false)
            || successors.iter().any(|successor| self.fits(difference, successor, true))
            || (self.is_partial && self.may_be_an_unread_alternative(difference.item))
    }

    /// Whether the item is as this contract has it, is on its way there, or is one of its alternatives.
    fn fits(&self, difference: &Difference, contract: &Contract, is_newer: bool) -> bool {
        let Difference { item, expected, found, .. } = *difference;
        let wanted = if is_newer { contract.definition(item) } else { expected };
        if self.is_as(contract, item, wanted, found) || contract.alternatives.allow(difference, self.all, is_newer) {
            return true;
        }
        // What only a newer build has may be half made, since its migration takes several commits.
        match (expected, wanted, found) {
            (None, Some(wanted), Some(found)) if self.is_unfinished(contract, item, wanted, found) => true,
            (None, _, Some(found)) => is_newer && self.is_index_for_a_key(contract, item, found),
            _ => false,
        }
    }

    pub(super) fn lacks_texts(&self, item: Item) -> bool {
        self.unread.contains(&(item.kind, item.name))
    }

    fn is_as(&self, contract: &Contract, item: Item, wanted: Option<&Definition>, found: Option<&Definition>) -> bool {
        match wanted.zip(found) {
            Some((wanted, found)) if self.lacks_texts(item) => {
                contract.unmet(wanted, found).all(|attribute| attribute.is_private() && !found.has(attribute))
            }
            _ => contract.accepts(wanted, found),
        }
    }

    /// Whether `found` lacks only the last steps to `wanted`: an index is not yet valid, or a column not yet NOT NULL.
    fn is_unfinished(&self, contract: &Contract, item: Item, wanted: &Definition, found: &Definition) -> bool {
        let mut completed = finished(found);
        // A column can do without its default for as long as it takes nulls.
        if let Some(default) = wanted.get(Attribute::Default)
            && !found.has(Attribute::NotNull)
            && !found.has(Attribute::Default)
        {
            completed.set(Attribute::Default, default.clone());
        }
        if wanted.has(Attribute::NotNull) {
            completed.set(Attribute::NotNull, Value::Flag(true));
        }
        self.is_as(contract, item, Some(&finished(wanted)), Some(&completed))
    }

    /// A key is added with no downtime by building its index first, under the key's name.
    fn is_index_for_a_key(&self, contract: &Contract, item: Item, index: &Definition) -> bool {
        let Some((PartKind::Index, name)) = item.part else { return false };
        let constraint = Item { part: Some((PartKind::Constraint, name)), ..item }.find_in(&contract.objects);
        let key @ Some(Rule::Unique(_)) = constraint.and_then(Rule::of) else { return false };
        let is_unread = self.lacks_texts(item) && !index.has(Attribute::Sql);
        index.has(Attribute::Unique) && (is_unread || Rule::of(index) == key)
    }

    /// Without its text, an item cannot be matched to an alternative for it, nor to the other half of its rename.
    fn may_be_an_unread_alternative(&self, item: Item) -> bool {
        let label = ItemLabel::from(item);
        let mut of_any = self.terms.contracts().flat_map(|contract| &contract.alternatives.0);
        of_any.any(|other| *other.named.as_ref().unwrap_or(&other.item) == label)
            || self.terms.contract.alternatives.0.iter().any(|other| other.item == label)
    }
}
