//! A verdict belongs to a build and a role.

use std::fs;

use readygate::contract::Contract;

use crate::{
    cases::ZOO,
    lab::{Finished, Gate, Postgres, Shop, readygate},
};

#[test]
fn a_short_lived_role_is_held_to_the_profile() {
    let shop = Shop::on(Postgres::new(), ZOO);
    let gate = shop.serve("");
    assert_eq!(gate.code_for("shop@2/leased"), "runtime_role_invalid");
    shop.server
        .sql("CREATE ROLE leased LOGIN IN ROLE shop_app; CREATE ROLE switching LOGIN NOINHERIT IN ROLE shop_app");
    gate.run("check --contract shop@2 --role leased --wait 30s").says(0, "ready");
    assert_eq!(gate.code_for("shop@2/switching"), "runtime_role_invalid");
    shop.server.sql("ALTER ROLE switching SET role = shop_app");
    gate.run("check --contract shop@2 --role switching --wait 30s").says(0, "ready");

    shop.server.sql("GRANT DELETE ON shop.orders TO leased");
    crate::lab::eventually("the role is refused", || gate.code_for("shop@2/leased") == "runtime_role_invalid");
    assert_eq!(gate.code(), "ready");
}

#[test]
fn a_stand_in_that_a_policy_does_not_name_is_refused() {
    let shop = Shop::on(Postgres::new(), ZOO);
    shop.server
        .sql(&Finished::of(readygate(&format!("grants --contract {} --role runtime=twin", shop.contract))).succeeded());
    assert_eq!(
        shop.run("check --json --role twin").findings(),
        ["privilege_missing APPLIES on policy shop.bookings.app_only for twin"]
    );
}

#[test]
fn one_contract_serves_an_environment_with_other_role_names() {
    let shop = Shop::on(Postgres::new(), ZOO);
    shop.server.sql("ALTER ROLE shop_app RENAME TO prod_app; ALTER ROLE shop_owner RENAME TO prod_owner");
    assert_ne!(shop.check().code(), "ready");
    assert_eq!(shop.run("check --json --role runtime=prod_app").code(), "ready");
    assert_eq!(shop.serve("--role runtime=prod_app").check().json()["roles"][0], "prod_app");
}

#[test]
fn with_no_role_named_every_profile_must_pass() {
    let shop = Shop::on(Postgres::new(), "CREATE ROLE reports LOGIN; ALTER ROLE reports SET default_transaction_read_only = on;
                                          GRANT USAGE ON SCHEMA shop TO reports; GRANT SELECT ON shop.orders TO reports");
    shop.capture(&format!("--role runtime=shop_app --role reader=reports --output {}", shop.contract)).succeeded();
    assert_eq!(shop.check().code(), "ready");
    shop.server.sql("REVOKE SELECT ON shop.orders FROM reports; CREATE ROLE leased LOGIN IN ROLE shop_app");
    let gate = Gate::serve(
        "shop@2",
        &format!("--database-url {} --contract {}", shop.server.url("shop_auditor"), shop.contract),
    );
    for (who, code) in [
        ("", "runtime_role_invalid"),
        ("--role reports", "runtime_role_invalid"),
        ("--role shop_app", "ready"),
        ("--role leased", "ready"),
        ("--profile runtime", "ready"),
        ("--role shop_app --profile reader", "runtime_role_invalid"),
        ("--profile absent", "runtime_role_invalid"),
    ] {
        assert_eq!(gate.run(&format!("check --json --contract shop@2 {who}")).code(), code, "{who}");
    }
}

#[test]
fn a_digest_must_be_that_of_the_loaded_contract() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let digest = shop.contract_text().parse::<Contract>().unwrap().digest();
    for (digest, code) in [(digest, "ready"), ("0".repeat(64), "contract_unknown")] {
        assert_eq!(gate.run(&format!("check --json --contract shop@2 --digest {digest}")).code(), code);
        assert_eq!(shop.run(&format!("check --json --digest {digest}")).code(), code);
    }
    assert_eq!(gate.code_for("shop@3"), "contract_unknown");
}

#[test]
fn contracts_on_one_server_are_judged_apart() {
    let shop = Shop::on(Postgres::new(), "CREATE SCHEMA plugin; CREATE TABLE plugin.t (id int)");
    let folder = shop.server.path("contracts");
    fs::create_dir(&folder).unwrap();
    fs::copy(&shop.contract, folder.join("shop.toml")).unwrap();
    fs::write(folder.join(".#shop.toml"), "an editor's lock").unwrap();
    let url = shop.server.url("shop_auditor");
    let capture = format!(
        "capture --database-url {url} --name plugin --version 1 --schema plugin --exact all --output {}/plugin.toml",
        folder.display()
    );
    Finished::of(readygate(&capture)).succeeded();

    let serve = format!("--database-url {url} --contract {} --contract control-core@2", folder.display());
    let gate = Gate::serve("plugin@1", &serve);
    assert_eq!(
        ["shop@2", "plugin@1", "control-core@2"].map(|id| gate.code_for(id)),
        ["ready", "ready", "migration_history_invalid"]
    );
    shop.server.sql("ALTER TABLE plugin.t ADD extra int");
    gate.wait_for("schema_contract_invalid");
    assert_eq!(gate.code_for("shop@2"), "ready");

    fs::write(folder.join("twin.toml"), shop.contract_text().replace("max = 18", "max = 17")).unwrap();
    Finished::of(readygate(&format!("serve {serve}"))).says(2, "two different contracts are both called shop@2");
}

#[test]
fn callers_that_invent_roles_do_not_crowd_out_real_ones() {
    let shop = Shop::new();
    let gate = shop.serve("");
    for number in 0..readygate::monitor::MAX_SUBJECTS + 10 {
        assert_eq!(gate.code_for(&format!("shop@2/role{number}")), "runtime_role_invalid");
    }
    assert_eq!(gate.code_for("shop@2/shop_app"), "ready");
    // A change is not worth auditing them again for.
    shop.server.sql("CREATE ROLE unrelated");
    crate::lab::eventually("only the real one is left", || gate.metric(r#"in_use{resource="subjects"}"#) == 1.0);
    assert_eq!(gate.get(&format!("/readyz/shop@2/{}", "x".repeat(200))).0, 400);
}
