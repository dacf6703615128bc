//! Every snippet of each client's README, against real servers, pools and web servers.

use std::fs;

use crate::lab::{Authority, Finished, Gate, Shop, installed};

/// What the program that holds this client's snippets prints. It tries each pool as the audited role, and then as another.
fn output_of(client: &str) -> Vec<String> {
    let (shop, authority) = (Shop::new(), Authority::new());
    let (issued, token) = (authority.issue("server", &["localhost"]), authority.file("token", "secret"));
    fs::remove_file(&shop.contract).unwrap();
    shop.capture(&format!("--role runtime=shop_app --exact none --output {}", shop.contract)).succeeded();
    shop.server.sql("DROP INDEX shop.customers_name_idx");
    let access = format!("--tls-cert {} --tls-key {} --token-file {token}", issued.certificate, issued.key);
    let secure = Gate::serve("shop@2", &format!("{} --lease 60s {access}", shop.serve_arguments()));
    fs::copy(&authority.certificate, shop.server.path("ca.pem")).unwrap();
    fs::copy(&token, shop.server.path("token")).unwrap();
    let plain = shop.serve("--lease 60s");

    let mut readme = installed(&format!("{client}/readme"));
    readme.current_dir(shop.server.path("")).args([&plain.grpc, &secure.grpc.replace("127.0.0.1", "localhost")]);
    readme.args(["shop_app", "shop_owner"].map(|role| shop.server.url(role)));
    Finished::of(readme).succeeded().lines().map(str::to_owned).collect()
}

#[test]
fn rusts_snippets_work() {
    assert_eq!(output_of("rust"), ["served", "sqlx accepted", "sqlx refused", "tower 200 503"]);
}

#[test]
fn typescripts_snippets_work() {
    assert_eq!(output_of("typescript"), ["served", "pg accepted", "pg refused", "heard 0", "http 200 503"]);
}

#[test]
fn gos_snippets_work() {
    assert_eq!(output_of("go"), ["served", "pgx accepted", "pgx refused", "net/http 200 503", "heard client_closed"]);
}

#[test]
fn pythons_snippets_work() {
    let pools = ["psycopg_pool", "async_psycopg_pool", "sqlalchemy", "async_sqlalchemy", "asyncpg"];
    let pools = pools.map(|pool| format!("{pool} accepted refused")).join("\n");
    assert_eq!(
        output_of("python").join("\n"),
        format!("served\nserved\n{pools}\nopen 200 200\nheard 1\nclosed 503 503")
    );
}
