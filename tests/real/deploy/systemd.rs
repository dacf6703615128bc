//! The systemd unit, as far as it can be tried with no service manager.

use std::{fs, process::Command};

use rustix::process::Signal;

use super::{
    read,
    sandbox::{Sandbox, serve},
};
use crate::lab::{Authority, Finished, Shop, readygate};

fn assignments(file: &str) -> Vec<(&str, &str)> {
    file.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('=')).collect()
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn systemd_finds_no_fault_in_the_unit_and_rates_it_well_confined() {
    let (sandbox, unit) = (Sandbox::new(), read("deploy/systemd/readygate.service"));
    // It checks that the program exists.
    sandbox.write(
        "readygate.service",
        &unit.replace("/usr/local/bin/readygate", env!("CARGO_BIN_EXE_readygate")),
        0o644,
    );
    let analyze = |arguments: &[&str]| {
        Finished::of(Command::new("systemd-analyze").args(arguments).arg(sandbox.path("readygate.service")))
    };
    // An unknown key is only a warning.
    let verified = analyze(&["verify"]);
    assert!(verified.status == 0 && !verified.stderr.contains("readygate.service"), "{verified:#?}");
    analyze(&["security", "--offline=true", "--threshold=16"]).succeeded();

    sandbox.write("/etc/sysusers.d/readygate.conf", &read("deploy/systemd/readygate.sysusers"), 0o644);
    let users = Finished::of(Command::new("systemd-sysusers").args(["--dry-run", "--root"]).arg(sandbox.path("/")));
    users.says(0, "Creating user 'readygate'");
    assert!(assignments(&unit).contains(&("User", "readygate")));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_units_command_and_environment_serve_over_tls_and_stop_cleanly() {
    let (shop, authority, mut sandbox) = (Shop::new(), Authority::new(), Sandbox::new());
    shop.server.require_password("shop_auditor", "in-a-file");
    sandbox.replace("readygate@db1,db2", &format!("shop_auditor@{}", shop.server.address()));
    let issued = authority.issue("server", &["127.0.0.1"]);
    for (name, content) in [
        ("password", "in-a-file\n".to_owned()),
        ("token", "a-token-that-only-this-test-knows-0123456789\n".to_owned()),
        ("contracts/shop-2.toml", shop.contract_text()),
        ("tls.crt", fs::read_to_string(issued.certificate).unwrap()),
        ("tls.key", fs::read_to_string(issued.key).unwrap()),
    ] {
        sandbox.write(&format!("/etc/readygate/{name}"), &content, 0o640);
    }

    let (unit, environment) = (read("deploy/systemd/readygate.service"), read("deploy/systemd/readygate.env"));
    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=/usr/local/bin/")).unwrap();
    let mut server = serve(sandbox.command(&start.split(' ').collect::<Vec<_>>(), &assignments(&environment)));
    let check =
        format!("check --json --contract shop@2 --server {} --tls --ca {}", sandbox.grpc, authority.certificate);
    let token = sandbox.path("/etc/readygate/token");
    assert_eq!(
        Finished::of(readygate(&format!("{check} --wait 30s --token-file {}", token.display()))).code(),
        "ready"
    );
    assert_ne!(Finished::of(readygate(&check)).status, 0);
    server.signal(Signal::TERM);
    server.finish().succeeded();
}
