use super::*;
use crate::postgres::connect::tls::Mode;

fn parsed(url: &str, variables: &[(&str, &str)]) -> Result<Vec<Address>, UrlError> {
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    addresses_in(&Environment { variables, home: None }, url, None)
}

fn names(url: &str, variables: &[(&str, &str)]) -> Vec<String> {
    parsed(url, variables).unwrap().into_iter().map(|address| address.name.to_string()).collect()
}

fn refusal(url: &str) -> String {
    parsed(url, &[]).err().unwrap_or_else(|| panic!("{url} was taken")).to_string()
}

#[test]
fn every_host_gets_its_own_port() {
    assert_eq!(names("postgresql://u@a:1,b,[::1]:3,a:1/db", &[]), ["a:1", "b:5432", "[::1]:3"]);
    assert_eq!(names("host=a,b port=7 user=u\n", &[]), ["a:7", "b:7"]);
    assert_eq!(names("postgresql://u@/db?host=/run/pg", &[]), ["/run/pg:5432"]);
    assert_eq!(names("postgresql://u@[::1]/db", &[("PGPORT", "7")]), ["[::1]:7"]);
}

#[test]
fn with_nothing_given_it_is_the_accounts_own_database_on_the_usual_socket() {
    let address = parsed("postgresql://", &[]).unwrap().remove(0);
    assert!(["/var/run/postgresql:5432", "/tmp:5432"].contains(&address.name.to_string().as_str()), "{}", address.name);
    let account = whoami::username().unwrap();
    assert_eq!([address.config.get_user(), address.config.get_dbname()], [Some(account.as_str()); 2]);
    assert!(matches!(address.endpoint, Endpoint::Socket(_)));
}

#[test]
fn the_default_socket_is_localhost_to_a_passfile() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "localhost:5432:u:u:secret").unwrap();
    let password = |url| parsed(url, &[("PGPASSFILE", file.path().to_str().unwrap())]).unwrap()[0].password.read();
    assert_eq!(password("user=u").unwrap().unwrap(), b"secret");
    assert_eq!(password("user=u host=/elsewhere").unwrap(), None);
}

#[test]
fn only_a_remote_host_is_verified_by_default() {
    for (place, mode) in [
        ("host=/run/pg", None),
        ("host=LocalHost", Some(Mode::Prefer)),
        ("host=127.8.9.1", Some(Mode::Prefer)),
        ("host=::1", Some(Mode::Prefer)),
        ("host=::ffff:127.0.0.1", Some(Mode::Prefer)),
        ("hostaddr=127.0.0.1", Some(Mode::Prefer)),
        ("host=db", Some(Mode::VerifyFull)),
        ("host=localhost.example", Some(Mode::VerifyFull)),
        ("host=192.0.2.1", Some(Mode::VerifyFull)),
        ("hostaddr=192.0.2.1", Some(Mode::VerifyFull)),
        ("host=localhost hostaddr=192.0.2.1", Some(Mode::VerifyFull)),
        ("host=db hostaddr=127.0.0.1", Some(Mode::VerifyFull)),
        ("host=db sslmode=prefer", Some(Mode::Prefer)),
    ] {
        let address = parsed(&format!("user=u {place}"), &[]).unwrap().remove(0);
        assert_eq!(address.tls.map(|tls| tls.mode), mode, "{place}");
    }
}

#[test]
fn a_safeguard_that_cannot_be_honoured_is_refused_by_name() {
    for (keyword, variable, value) in [
        ("require_auth", "PGREQUIREAUTH", "scram-sha-256"),
        ("gssencmode", "PGGSSENCMODE", "require"),
        ("requirepeer", "PGREQUIREPEER", "postgres"),
        ("sslcertmode", "PGSSLCERTMODE", "require"),
        ("sslcrldir", "PGSSLCRLDIR", "/lists"),
        ("min_protocol_version", "PGMINPROTOCOLVERSION", "3.2"),
    ] {
        assert!(refusal(&format!("host=db {keyword}={value}")).contains(keyword));
        assert!(parsed("host=db", &[(variable, value)]).err().unwrap().to_string().contains(variable));
    }
    assert!(refusal("host=db sslpassword=x").contains("sslpassword is not supported"));
    assert!(refusal("host=db sslmode=require sslcrl=list").contains("sslcrl needs sslrootcert"));
    assert!(refusal("postgresql://db/shop?schema=public").contains("has schema"));
}

#[test]
fn no_error_repeats_any_of_the_password() {
    for url in [
        "postgresql://u:p@hunter2@db/x",
        "postgresql://u:p@hunter2/p@db",
        "postgresql://u:12/hunter2@db",
        "postgresql://u:hunter2/x",
        "postgresql://u:hunter2%@db",
        "postgresql://db/x?password=p&hunter2=x",
        "postgresql://db?password=p@hunter2",
        "host= password=hunter2",
        "host=a password=p hunter2=x",
        "host=a password='hunter2",
        "host=a sslpassword=hunter2",
        "host=a sslmode=hunter2",
        "mysql://u:hunter2@db?a=b",
        "",
    ] {
        assert!(!refusal(url).contains("hunter2"), "{url}");
    }
}
