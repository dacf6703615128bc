//! From a row of `items.sql` to an item that adds up.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    error::{Error, Flaw, require},
    quarantine::Quarantine,
    record::Record,
    values::Identifier,
};

/// A package's current install.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct InventoryItem {
    /// How far the install has come.
    pub record: Record,
    /// Why it was taken out of use, if it was.
    pub quarantine: Option<Quarantine>,
}

#[derive(Deserialize)]
struct Row {
    head: String,
    project_id: String,
    package_name: String,
    installation_id: String,
    lock_digest: String,
    record_digest: String,
    record: Value,
    /// Apart from `event`, where JSON's null would pass for no event.
    quarantined: bool,
    event: Value,
    receipt: Value,
}

impl InventoryItem {
    pub(super) fn verified(project: &Identifier, row: &str) -> Result<Self, Error> {
        let row: Row = serde_json::from_str(row).map_err(|_| Error::UnreadableRow)?;
        row.verify(project).map_err(|flaw| Error::BadRow { package: row.head, flaw })
    }
}

impl Row {
    fn verify(&self, project: &Identifier) -> Result<InventoryItem, Flaw> {
        let record = Record::verified(&self.record)?;
        require(
            record.project_id == *project && record.package_name.as_ref() == self.head,
            "the record must be of the package whose head points to it",
        )?;
        require(
            record.project_id.as_ref() == self.project_id
                && record.package_name.as_ref() == self.package_name
                && record.installation_id.as_ref() == self.installation_id
                && record.lock_digest.as_ref() == self.lock_digest
                && record.record_digest.as_ref() == self.record_digest,
            "the record must agree with the columns beside it",
        )?;
        let quarantine = self.quarantined.then(|| Quarantine::verified(&record, &self.event, &self.receipt));
        Ok(InventoryItem { quarantine: quarantine.transpose()?, record })
    }
}
