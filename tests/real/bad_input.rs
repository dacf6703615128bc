//! Each mistake gets its own plain message, with no secret in it.

use std::{fs, process::Command};

use crate::lab::{Finished, Gate, Shop, free_port, migrate, readygate};

const SECRET: &str = "hunter2";

#[test]
fn each_way_of_not_getting_in_has_its_own_message() {
    let shop = Shop::new();
    shop.server.sql("CREATE ROLE guarded LOGIN; CREATE ROLE ungranted LOGIN");
    shop.server.require_password("guarded", "right");
    let (here, nowhere) = (shop.server.address(), format!("127.0.0.1:{}", free_port()));
    for (url, message) in [
        (format!("postgresql://guarded:{SECRET}@{here}/shop"), "The password is wrong or missing"),
        (format!("postgresql://guarded@{here}/shop"), "The password is wrong or missing"),
        (format!("postgresql://shop_auditor:{SECRET}@{here}/absent"), "no database of that name"),
        (format!("postgresql://stranger:{SECRET}@{here}/shop"), "The login must exist"),
        (format!("postgresql://shop_auditor:{SECRET}@{nowhere}/shop"), "Nothing accepted a connection"),
        (format!("postgresql://shop_auditor:{SECRET}@{here}/shop?sslmode=require"), "does not offer TLS"),
        (format!("postgresql://ungranted:{SECRET}@{here}/shop"), "grants --auditor"),
    ] {
        let with_contract = format!("--database-url {url} --contract {}", shop.contract);
        let gate = Gate::serve("shop@2", &with_contract);
        assert_eq!(gate.code(), "unavailable");
        let mut outputs = vec![
            Finished::of(readygate(&format!("check {with_contract}"))),
            Finished::of(readygate(&format!("explain {with_contract}"))),
            Finished::of(readygate(&format!(
                "capture --database-url {url} --name shop --version 2 --schema shop --output -"
            ))),
            gate.run("explain"),
        ];
        if !url.contains("ungranted") {
            outputs.push(Finished::of(migrate(&format!("status --database-url {url}"))));
        }
        for output in outputs {
            let said = format!("{:?}{}", output.says(1, message), gate.process.stderr());
            assert!(!said.contains(SECRET) && !said.contains("postgresql://"), "{said}");
        }
    }
}

#[test]
fn bad_usage_exits_with_2_and_repeats_no_secret() {
    let url = format!("postgresql://u:{SECRET}@127.0.0.1:1/db");
    for (arguments, message) in [
        (format!("check --database-url postgresql://u:p@{SECRET}@127.0.0.1/db --contract control-core@2"), "%40"),
        (
            format!("check --database-url {url}?sslmode=verify --contract control-core@2"),
            "sslmode (or PGSSLMODE) must be one of",
        ),
        (format!("check --server {url} --contract shop@2"), "HOST:PORT"),
        (format!("check --database-url {url} --contract absent.toml"), "no such file"),
        (
            format!("check --database-url {url} --contract control-core@2 --role runtim=app"),
            "no contract has a profile named runtim",
        ),
        (
            format!("check --database-url {url} --server 127.0.0.1:1 --contract control-core@2"),
            "either --database-url or --server",
        ),
        (format!("serve --database-url {url} --contract control-core@2 --lease 10ms"), "from 1s to 10m"),
        (format!("capture --database-url {url} --name a/b --version 1 --schema s --output -"), "letters, digits"),
    ] {
        assert!(!Finished::of(readygate(&arguments)).says(2, message).stderr.contains(SECRET), "{arguments}");
    }
    let help = Finished::of(readygate("serve --help").env("READYGATE_DATABASE_URL", &url));
    assert!(!help.says(0, "Examples:").stdout.contains(SECRET));
}

#[test]
fn a_malformed_contract_is_named_with_its_line() {
    let shop = Shop::new();
    let text = shop.contract_text();
    let line = 1 + text.lines().position(|line| line.contains("not_null")).unwrap();
    fs::write(&shop.contract, text.replacen("not_null", "not_nul", 1)).unwrap();
    shop.check().says(2, &format!("shop.toml: line {line}: unknown variant `not_nul`"));
    shop.run("serve").says(2, &format!("shop.toml: line {line}"));

    fs::write(&shop.contract, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    shop.check().says(2, "must be saved as UTF-8");
    Finished::of(readygate("grants --contract /dev/zero")).says(2, "at most 64 MiB");
}

#[test]
fn a_large_contract_is_judged_by_all_of_it_and_not_by_its_first_lines() {
    let shop = Shop::new();
    let (text, padding) =
        (shop.contract_text(), "# A contract this long is parsed while the database is read.\n".repeat(2000));
    let history = &text[text.find("[history]").unwrap()..text.find("[capability]").unwrap()];
    for reordered in [text.clone(), text.replace(history, "") + history] {
        std::fs::write(&shop.contract, reordered + &padding).unwrap();
        assert_eq!(shop.check().code(), "ready");
    }
    std::fs::write(&shop.contract, text + &padding + "<<<").unwrap();
    shop.check().says(2, "shop.toml: line");
}

#[test]
fn flags_come_from_the_environment_unless_they_are_typed() {
    let shop = Shop::new();
    let environment = [
        ("READYGATE_DATABASE_URL", shop.server.url("shop_auditor")),
        ("READYGATE_CONTRACT", shop.contract.clone()),
        ("READYGATE_JSON", "1".to_owned()),
    ];
    assert_eq!(Finished::of(readygate("check").envs(environment.clone())).code(), "ready");
    let unreachable = Finished::of(readygate(&format!("check --server 127.0.0.1:{}", free_port())).envs(environment));
    assert_eq!(unreachable.json()["findings"][0]["kind"], "server_unreachable");
}

#[test]
fn a_name_with_control_characters_cannot_forge_a_line() {
    let shop = Shop::new();
    let gate = shop.serve("");
    shop.server.sql("CREATE TABLE shop.U&\"a\\000Ashop@2 is ready\\001B[2J\" ()");
    gate.wait_for("schema_contract_invalid");
    for output in [shop.run("check").stdout, gate.run("explain").stdout, gate.process.stderr()] {
        assert!(output.contains(r"a\nshop@2 is ready\u{1b}[2J"), "{output}");
    }
}

#[test]
fn a_huge_array_is_refused_within_two_gibibytes() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("huge.toml");
    for element in ["1,", "{a=1},", "[1],\n"] {
        fs::write(&file, format!("format = 1\nschemas = [{}]\n", element.repeat((60 << 20) / element.len()))).unwrap();
        let mut shell = Command::new("sh");
        let script = format!("ulimit -v {} && exec \"$0\" grants --contract {}", 2 << 20, file.display());
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_readygate")]);
        Finished::of(shell).says(2, "huge.toml: line 1: this section is too large");
    }
}
