//! Majors outside the supported range fail closed.

use std::fs;

use crate::lab::{Finished, Flow, Gate, Postgres, Proxy, Shop, migrate, readygate};

fn assert_unsupported(url: &str, contract: &str, id: &'static str, major: u32) {
    let checked = Finished::of(readygate(&format!("check --json --database-url {url} --contract {contract}")));
    assert_eq!(checked.code(), "server_version_unsupported");
    assert_eq!(checked.findings(), [format!("version_unsupported PostgreSQL {major}")]);
    assert_eq!(
        Gate::serve(id, &format!("--database-url {url} --contract {contract}")).code(),
        "server_version_unsupported"
    );
}

#[test]
fn a_real_postgresql_15_is_refused_by_every_command() {
    let server = Postgres::of("READYGATE_TEST_PG15");
    let url = server.url("postgres");
    assert_unsupported(&url, "control-core@2", "control-core@2", 15);
    Finished::of(migrate(&format!("up --database-url {url}"))).says(1, "needs PostgreSQL 16 to 18, not 15");
    Finished::of(readygate(&format!("capture --database-url {url} --name a --version 1 --schema public --output -")))
        .says(1, "PostgreSQL 15");
}

/// No such server exists yet, so a proxy changes the version that a real one reports.
#[test]
fn a_future_major_is_refused_even_if_the_contract_is_edited_to_allow_it() {
    let shop = Shop::new();
    fs::write(&shop.contract, shop.contract_text().replace("max = 18", "max = 99")).unwrap();
    let proxy = Proxy::to(&shop.server.address());
    for major in [19, 42] {
        proxy.set(Flow::Rewrite(shop.server.sql("SHOW server_version_num"), format!("{major}0001")));
        assert_unsupported(
            &format!("postgresql://shop_auditor@{}/shop", proxy.address),
            &shop.contract,
            "shop@2",
            major,
        );
    }
}

#[test]
fn a_contract_can_narrow_the_range() {
    let shop = Shop::new();
    let (major, other) = if shop.server.major() == 16 { (16, 17) } else { (shop.server.major(), 16) };
    fs::write(
        &shop.contract,
        shop.contract_text().replace("min = 16, max = 18", &format!("min = {other}, max = {other}")),
    )
    .unwrap();
    assert_unsupported(&shop.server.url("shop_auditor"), &shop.contract, "shop@2", major);
}
