//! `readygate inventory` refuses a login that could write, by whatever route, and no other.

use crate::{inventory::Inventory, lab::Finished};

/// The short words in the cases below.
const WORDS: [(&str, &str); 3] = [
    ("$ME", "ql3_inventory"),
    ("$INSTALLS", "ql3.plugin_package_installs"),
    ("$WIPES", "RETURNS int LANGUAGE sql AS 'DELETE FROM ql3.plugin_package_installs RETURNING 1'"),
];

fn spelled_out(text: &str) -> String {
    WORDS.iter().fold(text.to_owned(), |text, (word, meaning)| text.replace(word, meaning))
}

/// An inventory, and a copy of it to start each case from.
struct Trial(Inventory);

impl Trial {
    fn new() -> Self {
        let inventory = Inventory::new();
        inventory.server.sql(&spelled_out("CREATE ROLE writers; GRANT UPDATE ON $INSTALLS TO writers"));
        inventory.server.admin("CREATE DATABASE pristine TEMPLATE qinglong");
        Self(inventory)
    }

    /// Lists the inventory after `change`. The role `team` is new each time.
    fn after(&self, change: &str) -> Finished {
        let server = &self.0.server;
        server.reset_to("pristine");
        server.sql(&spelled_out(&format!("DROP ROLE IF EXISTS team; CREATE ROLE team; {change}")));
        self.0.run("list")
    }
}

#[test]
fn each_write_privilege_on_each_table_is_refused() {
    let inventory = Inventory::new();
    for table in ["install_heads", "installs", "quarantine_events", "withdrawal_receipts"] {
        for privilege in ["INSERT", "UPDATE", "DELETE", "TRUNCATE", "TRIGGER"] {
            let grant = format!("{privilege} on table ql3.plugin_package_{table}");
            inventory.server.sql(&format!("GRANT {grant} TO ql3_inventory"));
            assert_eq!(inventory.run("list").says(1, &format!("{grant}, held directly")).stdout, "");
            inventory.server.sql(&format!("REVOKE {grant} FROM ql3_inventory"));
        }
    }
    inventory.run("list").succeeded();
}

#[test]
fn every_other_route_to_a_write_is_refused() {
    let trial = Trial::new();
    let through_writers = "UPDATE on table $INSTALLS, held through the role writers";
    for (change, way) in [
        ("GRANT DELETE ON $INSTALLS TO PUBLIC", "DELETE on table $INSTALLS, held through PUBLIC"),
        ("GRANT UPDATE (state) ON $INSTALLS TO $ME", "UPDATE on column $INSTALLS.state"),
        ("GRANT writers TO team; GRANT team TO $ME", through_writers),
        ("GRANT writers TO team; GRANT team TO $ME WITH INHERIT false, SET true", through_writers),
        ("GRANT writers TO team; GRANT team TO $ME WITH INHERIT false, SET false, ADMIN true", through_writers),
        ("ALTER TABLE $INSTALLS OWNER TO $ME; REVOKE ALL ON $INSTALLS FROM $ME", "ownership of table $INSTALLS"),
        ("ALTER SCHEMA ql3 OWNER TO team; GRANT team TO $ME", "ownership of schema ql3"),
        ("ALTER DATABASE qinglong OWNER TO $ME", "ownership of the database"),
        ("GRANT CREATE ON SCHEMA ql3 TO $ME", "CREATE on schema ql3"),
        ("ALTER ROLE team SUPERUSER; GRANT team TO $ME", "SUPERUSER for $ME, held through the role team"),
        ("GRANT pg_write_all_data TO team; GRANT team TO $ME", "membership of pg_write_all_data"),
        ("GRANT pg_execute_server_program TO team; GRANT team TO $ME", "pg_execute_server_program"),
        ("CREATE VIEW ql3.door AS TABLE $INSTALLS; GRANT DELETE ON ql3.door TO $ME", "DELETE on table ql3.door"),
        (
            "CREATE VIEW inner_door AS TABLE $INSTALLS; CREATE VIEW door AS TABLE inner_door; GRANT UPDATE ON door TO $ME",
            "UPDATE on table public.door",
        ),
        (
            "CREATE TABLE door (); CREATE RULE wipe AS ON INSERT TO door DO DELETE FROM $INSTALLS; GRANT INSERT ON door TO $ME",
            "INSERT on table public.door",
        ),
        ("CREATE TABLE parent (); ALTER TABLE $INSTALLS INHERIT parent; GRANT DELETE ON parent TO $ME", "public.parent"),
        ("CREATE FUNCTION wipe() $WIPES SECURITY DEFINER", "EXECUTE on routine public.wipe(), held through PUBLIC"),
        ("CREATE FUNCTION ql3.wipe() $WIPES SECURITY DEFINER", "EXECUTE on routine ql3.wipe()"),
        (
            "CREATE SCHEMA hidden; CREATE FUNCTION hidden.wipe() $WIPES SECURITY DEFINER;
             CREATE VIEW door AS SELECT hidden.wipe(); GRANT SELECT (wipe) ON door TO $ME",
            "SELECT on column public.door.wipe",
        ),
        ("GRANT UPDATE ON pg_class TO $ME", "UPDATE on table pg_class"),
        ("GRANT EXECUTE ON FUNCTION lo_export TO $ME", "EXECUTE on routine lo_export"),
        ("CREATE FOREIGN DATA WRAPPER far; GRANT USAGE ON FOREIGN DATA WRAPPER far TO $ME", "USAGE on foreign data wrapper"),
        // Settings that the login can undo are no defence, and must not blind the check.
        (
            "ALTER DATABASE qinglong SET default_transaction_read_only = on; ALTER DATABASE qinglong SET quote_all_identifiers = on;
             GRANT DELETE ON $INSTALLS TO $ME",
            "DELETE on table $INSTALLS",
        ),
        // These two outlast the database, so they come last.
        ("GRANT ALTER SYSTEM ON PARAMETER archive_command TO $ME", "ALTER SYSTEM on parameter archive_command"),
        ("ALTER ROLE $ME SUPERUSER", "SUPERUSER for $ME, held directly"),
    ] {
        let finished = trial.after(change);
        assert_eq!(finished.says(1, "the login ql3_inventory is refused").says(1, &spelled_out(way)).stdout, "");
    }
}

#[test]
fn a_login_that_can_only_read_the_inventory_is_accepted() {
    let trial = Trial::new();
    for change in [
        "",
        "GRANT pg_read_all_data, pg_monitor TO team; GRANT team TO $ME; REVOKE ALL ON $INSTALLS FROM $ME",
        "GRANT writers TO team; GRANT team TO $ME WITH INHERIT false, SET false",
        "CREATE TABLE notes (); GRANT ALL ON notes TO $ME; GRANT CREATE ON SCHEMA public TO $ME",
        "CREATE VIEW report AS TABLE $INSTALLS; GRANT SELECT ON report TO $ME",
        "CREATE VIEW report WITH (security_invoker) AS TABLE $INSTALLS; GRANT ALL ON report TO $ME",
        "CREATE FUNCTION ql3.wipe() $WIPES",
        "CREATE FUNCTION ql3.wipe() $WIPES SECURITY DEFINER; REVOKE ALL ON FUNCTION ql3.wipe FROM PUBLIC",
    ] {
        let finished = trial.after(change);
        assert_eq!(finished.status, 0, "{change}: {finished:#?}");
    }
}
