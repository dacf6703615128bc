//! TLS, client certificates and tokens: in the server, the commands and every client.

use std::{fs, process::Command};

use serde_json::json;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use crate::lab::{Authority, Finished, Fleet, Gate, Issued, Proxy, Running, Shop, eventually, provided, readygate};

/// A server that requires both a client certificate and a token.
struct Secured {
    gate: Gate,
    authority: Authority,
    server: Issued,
    client: Issued,
    token: String,
    shop: Shop,
}

impl Secured {
    fn new() -> Self {
        let (shop, authority) = (Shop::new(), Authority::new());
        let (server, client) = (authority.issue("server", &["localhost"]), authority.issue("client", &[]));
        // As Windows saves them.
        let (token, tokens) =
            (authority.file("token", "\u{feff}first\r\n"), authority.file("tokens", "spare\r\nfirst"));
        let gate = Gate::serve(
            "shop@2",
            &format!(
                "--database-url {} --contract {} --tls-cert {} --tls-key {} --tls-client-ca {} --token-file {tokens}",
                shop.server.url("shop_auditor"),
                shop.contract,
                server.certificate,
                server.key,
                authority.certificate,
            ),
        );
        Self { gate, authority, server, client, token, shop }
    }

    fn address(&self) -> String {
        self.gate.grpc.replace("127.0.0.1", "localhost")
    }

    /// The right credentials, with some replaced. An empty value leaves one out.
    fn credentials(&self, changes: &[(&'static str, &str)]) -> Vec<(&'static str, String)> {
        let right = [
            ("READYGATE_CA", self.authority.certificate.as_str()),
            ("READYGATE_CLIENT_CERT", &self.client.certificate),
            ("READYGATE_CLIENT_KEY", &self.client.key),
            ("READYGATE_TOKEN_FILE", &self.token),
        ];
        let all: std::collections::BTreeMap<_, _> = right.into_iter().chain(changes.iter().copied()).collect();
        all.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name, value.to_owned())).collect()
    }

    fn command(&self, command: &str, changes: &[(&'static str, &str)]) -> Command {
        let mut command =
            readygate(&command.replace("SERVER", &format!("--server {} --contract shop@2", self.address())));
        command.envs(self.credentials(changes));
        command
    }

    fn https(&self, path: &str, certified: bool, authorization: &str) -> (u16, String) {
        let certificate = |file: &str| Certificate::from_pem(&fs::read(file).unwrap()).unwrap();
        let key = PrivateKey::from_pem(&fs::read(&self.client.key).unwrap()).unwrap();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(readygate::secrets::provider())
            .root_certs(RootCerts::new_with_certs(&[certificate(&self.authority.certificate)]))
            .client_cert(certified.then(|| ClientCert::new_with_certs(&[certificate(&self.client.certificate)], key)));
        let agent = Gate::agent().tls_config(tls.build()).build().new_agent();
        let url = format!("https://{}{path}", self.gate.http.replace("127.0.0.1", "localhost"));
        let mut reply = agent.get(url).header("authorization", authorization).call().unwrap();
        (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
    }
}

#[test]
fn a_listener_beyond_loopback_needs_tls_and_authentication_or_a_mesh() {
    let authority = Authority::new();
    let Issued { certificate, key } = authority.issue("server", &["gate.example"]);
    let tls = format!("--tls-cert {certificate} --tls-key {key}");
    let token = format!("--token-file {}", authority.file("token", "secret"));
    // An address for documentation, which no machine has: the furthest that a server gets is failing to bind it.
    let (refused, allowed) = ("192.0.2.1:1 is beyond loopback", "cannot listen on 192.0.2.1:1");
    for listeners in
        ["--listen 192.0.2.1:1 --http-listen 127.0.0.1:0", "--listen 127.0.0.1:0 --http-listen 192.0.2.1:1"]
    {
        for (flags, outcome) in [
            ("", refused),
            (&tls, refused),
            (&token, refused),
            (&format!("{tls} {token}"), allowed),
            (&format!("{tls} --tls-client-ca {}", authority.certificate), allowed),
            ("--behind-mesh", allowed),
        ] {
            let serve =
                format!("serve --database-url postgresql://u@127.0.0.1:1/d --contract control-core@2 {listeners}");
            Finished::of(readygate(&format!("{serve} {flags}"))).says(2, outcome);
        }
    }
}

#[test]
fn a_file_that_is_not_what_its_flag_needs_is_named() {
    let authority = Authority::new();
    let (one, other) = (authority.issue("one", &["localhost"]), authority.issue("other", &["localhost"]));
    let (empty, token) = (authority.file("empty", "\n"), authority.file("token", "secret"));
    let serve = "serve --database-url postgresql://u@127.0.0.1:1/d --contract control-core@2 --listen 192.0.2.1:1";
    let check = "check --contract shop@2 --server";
    for (command, message) in [
        (format!("{serve} --tls-cert {} --tls-key {}", one.certificate, other.key), "other.key: it is not the key of"),
        (format!("{serve} --tls-cert {0} --tls-key {0}", one.key), "one.key: it holds no PEM certificate"),
        (format!("{serve} --tls-cert {0} --tls-key {0}", one.certificate), "one.pem: it holds no unencrypted PEM"),
        (format!("{serve} --token-file {empty}"), "empty: it holds no token"),
        (format!("{serve} --token-file /dev/zero"), "it must be a regular file"),
        (format!("{check} 127.0.0.1:1 --ca {empty}.gone"), "empty.gone: No such file"),
        (format!("{check} gate.invalid:1 --token-file {token}"), "a token is sent only over TLS, or to loopback"),
    ] {
        Finished::of(readygate(&command)).says(2, message);
    }
}

#[test]
fn the_commands_and_every_client_get_in_with_the_right_credentials_and_say_why_not() {
    let secured = Secured::new();
    assert_eq!(Finished::of(secured.command("check --json SERVER", &[])).code(), "ready");
    Finished::of(secured.command("explain SERVER", &[])).says(0, "ok    schema");
    Finished::of(secured.command("run SERVER -- echo started", &[])).says(0, "started");
    Running::of(secured.command("watch --json SERVER", &[])).json_until(|verdict| verdict["ready"] == true);

    let mut fleet = Fleet::start(&[&secured.address()], &secured.credentials(&[]));
    let mut by_address =
        Fleet::start(&[&secured.gate.grpc], &secured.credentials(&[("READYGATE_SERVER_NAME", "localhost")]));
    fleet.wait_for("open");
    by_address.wait_for("open");
    drop(by_address);

    let stranger = Authority::new();
    let (forged, wrong_token) = (stranger.issue("client", &[]), stranger.file("token", "firs"));
    let no_certificate = [("READYGATE_CLIENT_CERT", ""), ("READYGATE_CLIENT_KEY", "")];
    for (changes, kind) in [
        (&[("READYGATE_TOKEN_FILE", wrong_token.as_str())][..], "credentials_refused"),
        (&[("READYGATE_TOKEN_FILE", "")], "credentials_refused"),
        (&no_certificate, "credentials_refused"),
        (&[no_certificate[0], no_certificate[1], ("READYGATE_CA", "")], "credentials_refused"),
        (&[("READYGATE_CA", &stranger.certificate)], "server_tls_failed"),
        (&[("READYGATE_SERVER_NAME", "gate.example")], "server_tls_failed"),
    ] {
        let check = Finished::of(secured.command("check --json SERVER", changes));
        assert_eq!(check.findings(), [format!("{kind} server {}", secured.address())], "{changes:?}");
        Fleet::start(&[&secured.address()], &secured.credentials(changes)).wait_for_finding(kind);
    }
    let changes = [("READYGATE_CLIENT_CERT", forged.certificate.as_str()), ("READYGATE_CLIENT_KEY", &forged.key)];
    assert_eq!(Finished::of(secured.command("check --json SERVER", &changes)).code(), "unavailable");

    secured.shop.server.sql("DROP TABLE shop.order_events");
    fleet.wait_for("schema_contract_invalid");
    fleet.assert_story("opened 1, ended");
}

#[test]
fn probes_and_metrics_need_no_credentials_and_show_no_findings() {
    let secured = Secured::new();
    secured.shop.server.sql("CREATE TABLE shop.telltale ()");
    eventually("it is refused", || secured.https("/readyz/shop@2", false, "").0 == 503);
    let open = ["/livez", "/readyz/shop@2", "/metrics"].map(|path| secured.https(path, false, "").1).concat();
    assert!(open.contains(r#""code":"schema_contract_invalid""#) && open.contains("readygate_ready"), "{open}");
    // The year 4096, as the test's authority has it.
    assert!(open.contains("readygate_certificate_expiry_timestamp_seconds 67090118400.0"), "{open}");
    assert!(!open.contains("telltale") && !open.contains("object_extra"), "{open}");

    for path in ["/", "/status"] {
        // The second is "anyone:first".
        for (certified, authorization, status) in [
            (true, "Bearer first", 200),
            (true, "Basic YW55b25lOmZpcnN0", 200),
            (true, "Bearer second", 401),
            (true, "", 401),
            (false, "Bearer first", 403),
        ] {
            assert_eq!(secured.https(path, certified, authorization).0, status, "{path} {authorization}");
        }
    }
    assert!(secured.https("/status", true, "bearer spare").1.contains("telltale"));
    let (status, body) = secured.gate.get("/livez");
    assert_eq!((status, &body["error"]), (400, &json!("this server speaks only TLS")));

    let grpcurl = |flags: &[&str], method: &str| {
        let mut grpcurl = Command::new(provided("READYGATE_TEST_GRPCURL"));
        // Reflection needs credentials too.
        grpcurl.args(["-import-path", concat!(env!("CARGO_MANIFEST_DIR"), "/proto")]);
        grpcurl.args(["-proto", "readygate/v1/readiness.proto", "-proto", "grpc/health/v1/health.proto"]);
        grpcurl.args(["-cacert", &secured.authority.certificate, "-d", "{}"]).args(flags).env_clear();
        Finished::of(grpcurl.args([&secured.address(), method]))
    };
    grpcurl(&[], "grpc.health.v1.Health/Check").says(0, "SERVING");
    for method in ["Readiness/Check", "Readiness/Watch", "Readiness/Explain"].map(|name| format!("readygate.v1.{name}"))
    {
        grpcurl(&[], &method).says(80, "requires a client certificate");
    }
    grpcurl(&[], "grpc.health.v1.Health/Watch").says(80, "Unauthenticated");
    let Issued { certificate, key } = &secured.client;
    grpcurl(
        &["-cert", certificate, "-key", key, "-H", "authorization: Bearer first"],
        "readygate.v1.Readiness/Explain",
    )
    .says(0, "telltale");
}

#[test]
fn certificates_and_tokens_rotate_with_no_restart_and_no_closing() {
    let secured = Secured::new();
    let proxy = Proxy::to(&secured.gate.grpc);
    let mut fleet = Fleet::start(&[&proxy.address], &secured.credentials(&[("READYGATE_SERVER_NAME", "localhost")]));
    fleet.wait_for("open");
    let check = |changes: &[(&'static str, &str)]| Finished::of(secured.command("check --json SERVER", changes)).code();

    let next = Authority::new();
    let (server, client) = (next.issue("server", &["localhost"]), next.issue("client", &[]));
    let replace = |old: &str, new: &str| fs::copy(new, old).map(drop).unwrap();
    replace(&secured.server.certificate, &server.certificate);
    eventually("half a rotation is refused", || secured.gate.process.stderr().contains("it is not the key of"));
    assert!(secured.https("/metrics", false, "").1.contains("readygate_credentials_outdated 1"));
    assert_eq!(check(&[]), "ready");

    let old_token = next.file("old", "first");
    replace(&secured.server.key, &server.key);
    replace(&secured.authority.certificate, &next.certificate);
    replace(&secured.client.certificate, &client.certificate);
    replace(&secured.client.key, &client.key);
    ["tokens", "token"].into_iter().for_each(|name| drop(secured.authority.file(name, "second")));
    eventually("the new ones are in force", || check(&[]) == "ready");
    assert_eq!(check(&[("READYGATE_TOKEN_FILE", &old_token)]), "unavailable");
    fleet.assert_story("opened 1");

    // Only on a new connection can they learn of this.
    proxy.cut_once();
    secured.shop.server.sql("DROP TABLE shop.order_events");
    fleet.wait_for("schema_contract_invalid");
}
