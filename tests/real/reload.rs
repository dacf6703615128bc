//! `serve` follows its folder of contracts.

use std::{fs, os::unix::fs::symlink, path::PathBuf, time::Duration};

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use serde_json::json;

use crate::lab::{Finished, Gate, Running, Shop, code_of, eventually, is_unset, readygate};

fn serve_folder(shop: &Shop) -> (Gate, PathBuf) {
    let folder = shop.server.path("contracts");
    fs::create_dir_all(&folder).unwrap();
    if !fs::exists(folder.join("shop.toml")).unwrap() {
        fs::copy(&shop.contract, folder.join("shop.toml")).unwrap();
    }
    let gate = Gate::serve(
        "shop@2",
        &format!("--database-url {} --contract {}", shop.server.url("shop_auditor"), folder.display()),
    );
    gate.wait_for("ready");
    (gate, folder)
}

fn watch(gate: &Gate, contract: &str) -> Running {
    Running::of(gate.grpcurl("readygate.v1.Readiness/Watch", json!({ "contract": contract, "transitions_only": true })))
}

#[test]
fn a_contract_that_is_added_changed_or_removed_reaches_streams_that_are_already_open() {
    let shop = Shop::on(crate::lab::Postgres::new(), "CREATE SCHEMA plugin; CREATE TABLE plugin.t (id int)");
    let (gate, folder) = serve_folder(&shop);
    let (file, stream) = (folder.join("plugin.toml"), watch(&gate, "plugin@1"));
    assert_eq!(code_of(&stream.json()["verdict"]), "contract_unknown");

    let capture = format!(
        "capture --database-url {} --name plugin --version 1 --schema plugin --output {}",
        shop.server.url("shop_owner"),
        file.display()
    );
    Finished::of(readygate(&capture)).succeeded();
    let added = stream.json();
    assert_eq!((code_of(&added["verdict"]).as_str(), &added["contract"]["name"]), ("ready", &json!("plugin")));

    fs::write(&file, fs::read_to_string(&file).unwrap().replace("integer", "bigint")).unwrap();
    let changed = stream.json();
    assert_eq!(code_of(&changed["verdict"]), "schema_contract_invalid");
    assert_ne!(changed["contract"]["digest"], added["contract"]["digest"]);

    fs::remove_file(&file).unwrap();
    assert_eq!(code_of(&stream.json()["verdict"]), "contract_unknown");
    gate.assert_never_closes_within(Duration::ZERO);
}

#[test]
fn a_configmaps_swap_of_links_is_followed() {
    let shop = Shop::new();
    let folder = shop.server.path("contracts");
    let publish = |generation: &str, text: String| {
        fs::create_dir_all(folder.join(generation)).unwrap();
        fs::write(folder.join(generation).join("shop.toml"), text).unwrap();
        symlink(generation, folder.join("..data_tmp")).unwrap();
        fs::rename(folder.join("..data_tmp"), folder.join("..data")).unwrap();
    };
    publish("..2030_01", shop.contract_text());
    symlink("..data/shop.toml", folder.join("shop.toml")).unwrap();
    let (gate, _) = serve_folder(&shop);
    publish("..2030_02", shop.contract_text().replace("(120)", "(121)"));
    fs::remove_dir_all(folder.join("..2030_01")).unwrap();
    gate.wait_for("schema_contract_invalid");
}

#[test]
fn a_broken_file_or_two_contracts_of_one_name_leave_the_last_good_set_in_force() {
    let shop = Shop::new();
    let (gate, folder) = serve_folder(&shop);
    let other = folder.join("other.toml");
    for (text, message) in [
        ("format = ".to_owned(), "other.toml: line 1"),
        (shop.contract_text().replace("(120)", "(9)"), "both called shop@2"),
    ] {
        fs::write(&other, text).unwrap();
        eventually("it is reported", || {
            gate.run("explain").stdout.contains(message) && gate.process.stderr().contains(message)
        });
    }
    fs::remove_file(&other).unwrap();
    gate.watch().json_until(|reply| is_unset(&reply["verdict"], "Verdict.warnings"));
    gate.assert_never_closes_within(Duration::ZERO);
}

#[test]
fn a_contract_that_subscribers_rest_on_stays_until_they_have_gone() {
    let shop = Shop::new();
    let migration = "ALTER TABLE shop.orders ADD coupon text";
    let (captured, next) = shop.capture_next(3, migration, &["--serves", &shop.contract]);
    captured.succeeded();
    let (gate, folder) = serve_folder(&shop);
    fs::copy(&next, folder.join("next.toml")).unwrap();
    eventually("the new contract is loaded", || gate.code_for("shop@3") == "schema_contract_invalid");
    shop.server.sql(migration);
    gate.assert_never_closes_within(Duration::ZERO);

    // The old build's own contract, then the one that serves it.
    let subscriber = watch(&gate, "shop@2");
    subscriber.json();
    for (file, id) in [("shop.toml", "shop@2"), ("next.toml", "shop@3")] {
        fs::rename(folder.join(file), folder.join("aside")).unwrap();
        eventually("it is reported", || gate.process.stderr().contains(&format!("{id} was removed")));
        gate.assert_never_closes_within(Duration::ZERO);
        fs::rename(folder.join("aside"), folder.join(file)).unwrap();
    }
    gate.watch().json_until(|reply| is_unset(&reply["verdict"], "Verdict.warnings"));
    let serving_another = fs::read_to_string(&next).unwrap().replace("shop@2", "shop@1");
    fs::write(folder.join("next.toml"), serving_another).unwrap();
    assert_eq!(gate.wait_for_kind("reload_refused")["ready"], true);

    fs::remove_file(folder.join("shop.toml")).unwrap();
    drop(subscriber);
    eventually("the old contract is unloaded", || gate.run("explain").stdout.starts_with("shop@3"));
}

#[test]
fn a_file_that_could_not_be_read_for_want_of_descriptors_is_read_again_although_it_has_not_changed() {
    let shop = Shop::new();
    let overrides = shop.server.path("overrides.toml");
    let gate = shop.serve(&format!("--overrides {}", overrides.display()));
    shop.server.sql("CREATE TABLE shop.emergency ()");
    gate.wait_for("schema_contract_invalid");
    let process = Pid::from_raw(gate.process.id().cast_signed());
    let usual = prlimit(process, Resource::Nofile, Rlimit { current: Some(3), ..getrlimit(Resource::Nofile) }).unwrap();
    let waiver = "finding = 'object_extra table shop.emergency'\nreason = 'a test'\nexpires = 2999-01-01T00:00:00Z";
    fs::write(&overrides, format!("[[waiver]]\n{waiver}\n")).unwrap();
    eventually("the read has failed", || gate.process.stderr().contains("the last good file stays in force"));
    prlimit(process, Resource::Nofile, usual).unwrap();
    gate.wait_for("ready");
}
