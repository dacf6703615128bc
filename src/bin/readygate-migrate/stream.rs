//! control-core's migrations. They live in this binary, where the library cannot import them.

use sha2::{Digest, Sha256};

/// Makes the history table.
pub const LEDGER: &str = include_str!("control-core/ledger.sql");

/// The contract that lists every migration below, with the checksums that are accepted for each.
pub const NEWEST_CONTRACT: &str = "control-core@2";

pub struct Script {
    pub id: &'static str,
    pub sql: &'static str,
}

macro_rules! scripts {
    ($($id:literal),*) => { [$(Script { id: $id, sql: include_str!(concat!("control-core/", $id, ".sql")) }),*] };
}

/// In order. A released script never changes, not even its comments: databases hold its checksum.
pub const SCRIPTS: [Script; 3] = scripts!["pg-0001-schema-capability", "pg-0002-run-core", "pg-0003-run-retry-policy"];

impl Script {
    pub fn checksum(&self) -> String {
        hex::encode(Sha256::digest(self.sql))
    }
}

#[cfg(test)]
mod tests {
    use readygate::contract::{Contract, bundled};

    use super::*;

    #[test]
    fn the_newest_contract_lists_exactly_these_scripts() {
        let history = bundled(NEWEST_CONTRACT).unwrap().parse::<Contract>().unwrap().history.unwrap();
        assert_eq!(history.migrations.len(), SCRIPTS.len());
        for (migration, script) in history.migrations.iter().zip(&SCRIPTS) {
            assert_eq!(migration.id, script.id);
            assert!(migration.checksums.contains(&script.checksum()), "{}", script.id);
        }
    }
}
