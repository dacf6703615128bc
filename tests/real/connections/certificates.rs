//! `sslmode` and the certificates of both sides mean what they mean to psql.

use std::fs;

use rcgen::date_time_ymd;

use super::bench::{Bench, Outcome::*};
use crate::lab::{Authority, Issued};

const UNTRUSTED: &str = "certificate untrusted (no trusted authority signed it)";
const WRONG_NAME: &str = "certificate name wrong";

#[test]
fn each_sslmode_checks_what_it_checks_in_psql() {
    let (mut bench, stranger) = (Bench::new(), Authority::new());
    let names = ["db.example", "*.pool.example", "::1"];
    let issued = bench.authority.issue_with("localhost", &names, |server| server.serial_number = Some(7.into()));
    bench.server.present(&issued, &bench.authority.certificate);
    bench.define("wrong_ca", stranger.certificate.clone());
    bench.define("revokes_it", bench.authority.revoke(7, 2999));
    bench.define("revokes_another", bench.authority.revoke(8, 2999));
    bench.define("stale_list", bench.authority.revoke(8, 2021));
    bench.define("db", "host=db.example hostaddr=127.0.0.1".to_owned());
    bench.define("verified", "hostaddr=127.0.0.1 sslmode=verify-full".to_owned());
    bench.home("trusting", &[(".postgresql/root.crt", "<ca>")]);
    bench.home("mistaken", &[(".postgresql/root.crt", "<wrong_ca>")]);
    bench.home("revoking", &[(".postgresql/root.crt", "<ca>"), (".postgresql/root.crl", "<revokes_it>")]);
    bench.expect(&[
        ("postgresql://", Tls),
        ("sslmode=disable", Plain),
        ("sslmode=disable user=only_tls", Fails("pg_hba.conf")),
        ("sslmode=allow", Plain),
        ("sslmode=allow user=only_tls", Tls),
        ("sslmode=prefer user=only_plain", Plain),
        ("sslmode=prefer sslrootcert=<wrong_ca>", Plain),
        ("sslmode=prefer sslrootcert=<wrong_ca> user=only_tls", Fails(UNTRUSTED)),
        ("sslmode=require", Tls),
        ("sslmode=require user=only_plain", Fails("pg_hba.conf")),
        ("sslmode=require sslrootcert=<ca>", Tls),
        ("sslmode=require sslrootcert=<wrong_ca>", Fails(UNTRUSTED)),
        ("HOME=<mistaken> | sslmode=require", Fails(UNTRUSTED)),
        ("sslmode=require sslrootcert=/nonexistent", Stricter(2, "/nonexistent: No such file")),
        ("sslmode=verify-ca", BadUsage("needs sslrootcert")),
        ("sslmode=verify-ca sslrootcert=<ca>", Tls),
        ("PGSSLROOTCERT=<wrong_ca> | sslmode=verify-ca", Fails(UNTRUSTED)),
        ("<verified> host=DB.example sslrootcert=<ca>", Tls),
        ("<verified> host=db.example sslrootcert=<wrong_ca>", Fails(UNTRUSTED)),
        ("<verified> host=other.example sslrootcert=<ca>", Fails(WRONG_NAME)),
        ("<verified> host=localhost sslrootcert=<ca>", Fails(WRONG_NAME)),
        ("<verified> host=127.0.0.1 sslrootcert=<ca>", Fails(WRONG_NAME)),
        ("<verified> host=a.pool.example sslrootcert=<ca>", Tls),
        ("<verified> host=a.b.pool.example sslrootcert=<ca>", Fails(WRONG_NAME)),
        ("<verified> host=pool.example sslrootcert=<ca>", Fails(WRONG_NAME)),
        ("postgresql://[::1]?sslmode=verify-full&sslrootcert=<ca>", Tls),
        ("HOME=<trusting> | <verified> host=db.example", Tls),
        ("SSL_CERT_FILE=<ca> | <db> sslrootcert=system", Tls),
        ("SSL_CERT_FILE=<ca> | sslrootcert=system", Fails(WRONG_NAME)),
        ("SSL_CERT_FILE=<wrong_ca> | HOME=<trusting> | <db> sslrootcert=system", Fails(UNTRUSTED)),
        ("sslrootcert=system sslmode=require", BadUsage("needs sslmode=verify-full")),
        ("SSL_CERT_FILE=<ca> | <verified> host=db.example", OnlyReadygate),
        ("sslmode=verify-ca sslrootcert=<ca> sslcrl=<revokes_another>", Tls),
        ("sslmode=verify-ca sslrootcert=<ca> sslcrl=<revokes_it>", Fails("it is revoked")),
        ("sslmode=verify-ca sslrootcert=<ca> sslcrl=<stale_list>", Fails("lists are out of date")),
        ("HOME=<revoking> | sslmode=require", Fails("it is revoked")),
        ("ssl_max_protocol_version=TLSv1.2 sslsni=0", Tls),
        // With no sslmode, a remote host is verified.
        ("<db> sslrootcert=<ca>", Tls),
        ("SSL_CERT_FILE=<ca> | <db>", Tls),
        ("<db>", Stricter(1, "Add sslrootcert=FILE")),
        ("host=other.example hostaddr=127.0.0.1 sslrootcert=<ca>", Stricter(1, WRONG_NAME)),
    ]);

    // Neither psql nor the server has direct negotiation before 17.
    let direct = if bench.server.major() >= 17 { Tls } else { Fails("PostgreSQL 17 for sslnegotiation=direct") };
    bench.expect(&[
        ("sslnegotiation=direct sslmode=require", direct),
        ("sslnegotiation=direct", BadUsage("sslnegotiation=direct needs")),
    ]);

    bench.server.set("ssl_max_protocol_version", "TLSv1.2");
    bench.expect(&[
        ("sslmode=require", Tls),
        ("sslmode=require ssl_min_protocol_version=TLSv1.3", Fails("tls failed")),
        ("sslmode=prefer ssl_min_protocol_version=TLSv1.3", Plain),
    ]);

    let expired = bench.authority.issue_with("expired", &names, |server| server.not_after = date_time_ymd(2020, 1, 1));
    bench.server.present(&expired, &bench.authority.certificate);
    bench.expect(&[("sslmode=require", Tls), ("sslmode=require sslrootcert=<ca>", Fails("certificate expired"))]);
}

#[test]
fn a_client_certificate_is_found_where_psql_finds_it() {
    let (mut bench, stranger) = (Bench::new(), Authority::new());
    bench.server.present(&bench.authority.issue("server", &["localhost"]), &bench.authority.certificate);
    let (own, foreign) = (bench.authority.issue("holder", &[]), stranger.issue("holder", &[]));
    bench.file("shared_key", 0o644, &fs::read_to_string(&own.key).unwrap());
    bench.define("crt", own.certificate);
    bench.define("key", own.key);
    bench.define("foreign_crt", foreign.certificate);
    bench.define("foreign_key", foreign.key);
    bench.home("home", &[(".postgresql/postgresql.crt", "<crt>"), (".postgresql/postgresql.key", "<key>")]);
    bench.expect(&[
        ("user=holder sslcert=<crt> sslkey=<key>", Tls),
        ("PGSSLCERT=<crt> | PGSSLKEY=<key> | user=holder", Tls),
        ("HOME=<home> | user=holder", Tls),
        ("HOME=<home> | user=holder sslcertmode=disable", Fails("login refused")),
        ("user=holder", Fails("login refused")),
        ("user=holder sslcert=<crt>", BadUsage("it needs a key")),
        ("user=holder sslcert=<crt> sslkey=<foreign_key>", BadUsage("it is not the key of")),
        ("user=holder sslcert=<crt> sslkey=<shared_key>", BadUsage("give it mode 0600")),
        ("user=holder sslcert=<foreign_crt> sslkey=<foreign_key>", Fails("client certificate refused")),
    ]);
}

/// An RSA certificate with only a common name, from the `openssl` that comes with the server.
fn made_by_openssl(bench: &mut Bench, file: &str, name: &str, how: &str) -> Issued {
    let request = format!("req -new -config /dev/null -key rsa.key -subj /CN={name} -out {file} {how}");
    bench.server.tool("openssl", &request);
    let [certificate, key] = [file, "rsa.key"].map(|file| bench.server.path(file).display().to_string());
    bench.define(file, certificate.clone());
    Issued { certificate, key }
}

#[test]
fn the_certificates_that_postgresqls_manual_makes_are_verified() {
    const AUTHORITY: &str = "-x509 -addext basicConstraints=critical,CA:TRUE";
    let mut bench = Bench::new();
    for key in ["rsa.key", "root.key", "impostor.key"] {
        bench.server.tool("openssl", &format!("genrsa -out {key} 2048"));
    }
    bench.define("key", bench.server.path("rsa.key").display().to_string());
    let root = made_by_openssl(&mut bench, "root", "root", &format!("{AUTHORITY} -key root.key")).certificate;
    made_by_openssl(&mut bench, "impostor", "root", &format!("{AUTHORITY} -key impostor.key"));

    let self_signed = made_by_openssl(&mut bench, "self", "localhost", AUTHORITY);
    bench.server.present(&self_signed, &root);
    bench.expect(&[
        ("sslmode=require", Tls),
        ("host=localhost sslmode=verify-full sslrootcert=<self>", Tls),
        ("host=127.0.0.1 sslmode=verify-full sslrootcert=<self>", Fails(WRONG_NAME)),
        ("sslmode=verify-ca sslrootcert=<root>", Fails("it is self-signed")),
    ]);

    let common_name_only = bench.authority.issue("localhost", &[]);
    bench.server.present(&common_name_only, &root);
    bench.expect(&[
        ("host=localhost sslmode=verify-full sslrootcert=<ca>", Tls),
        ("SSL_CERT_FILE=<ca> | host=localhost sslrootcert=system", Stricter(1, WRONG_NAME)),
    ]);

    let by_root = "-x509v1 -CA root -CAkey root.key";
    let version_1 = made_by_openssl(&mut bench, "old", "localhost", by_root);
    assert!(bench.server.tool("openssl", "x509 -in old -text").contains("Version: 1 "));
    made_by_openssl(&mut bench, "client", "holder", by_root);
    bench.server.present(&version_1, &root);
    bench.expect(&[
        ("sslmode=require", Tls),
        ("sslmode=require ssl_max_protocol_version=TLSv1.2", Tls),
        ("host=localhost sslmode=verify-full sslrootcert=<root>", Tls),
        ("host=127.0.0.1 sslmode=verify-full sslrootcert=<root>", Fails(WRONG_NAME)),
        ("sslmode=verify-ca sslrootcert=<impostor>", Fails("X.509 version 1")),
        ("user=holder sslcert=<client> sslkey=<key>", Tls),
    ]);

    let lapsed = format!("{by_root} -not_before 20190101000000Z -not_after 20200101000000Z");
    let lapsed = made_by_openssl(&mut bench, "lapsed", "localhost", &lapsed);
    bench.server.present(&lapsed, &root);
    bench.expect(&[("sslmode=verify-ca sslrootcert=<root>", Fails("certificate expired"))]);
}
