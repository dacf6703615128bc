//! The status page.

use crate::lab::{Gate, Shop};

#[test]
fn with_no_credentials_it_is_not_served_under_another_sites_name() {
    let shop = Shop::new();
    let status = |gate: &Gate, path: &str, host: &str| {
        let request = Gate::agent().build().new_agent().get(format!("http://{}{path}", gate.http));
        request.header("host", host).call().unwrap().status().as_u16()
    };
    let (gate, meshed) = (shop.serve(""), shop.serve("--behind-mesh"));
    let hosts = ["localhost:1", "[::1]:1", "rebound.example", "localhost.example"];
    assert_eq!(hosts.map(|host| status(&gate, "/status", host)), [200, 200, 403, 403]);
    assert_eq!([status(&gate, "/livez", "gate.example"), status(&meshed, "/status", "gate.example")], [200, 200]);
}

mod peers {
    use std::{fs, path::Path};

    use rustix::process::Signal;
    use serde_json::json;

    use crate::{
        lab::{Authority, Fleet, Gate, Shop},
        service::{
            browser::Browser,
            collector::{Collector, traced_gate},
        },
    };

    #[test]
    #[ignore = "needs scripts/test --peers"]
    fn it_follows_a_failover_and_drift_without_being_reloaded() {
        let (shop, collector) = (Shop::new(), Collector::new());
        let standby = shop.server.standby("standby");
        let url = format!("postgresql://shop_auditor@{},{}/shop", shop.server.address(), standby.address());
        let gate = traced_gate(&format!("--database-url {url} --contract {}", shop.contract), &collector.endpoint, &[]);
        let _fleet = Fleet::open(&[&gate.grpc]);
        let browser = Browser::at(&format!("http://{}/", gate.http));
        let subscribers = format!("{} subscribers", Fleet::SIZE);
        browser.wait_for("article:nth-child(2)", &["shop@2 as shop_app", "ready", &subscribers, "3 migrations"]);
        browser.wait_for("#hosts", &[&format!("{}\tprimary", shop.server.address()), "standby"]);

        shop.server.stop("immediate");
        browser.wait_for("article", &["unavailable", "host unreachable"]);
        standby.promote();
        browser.wait_for("#hosts", &[&format!("{}\tprimary\t{}\t2", standby.address(), standby.major())]);
        shop.server.rewind_to(&standby, "old");
        shop.server.start();
        browser.wait_for("#hosts", &["standby"]);
        browser.wait_for("#transitions li", &["ready", "timeline 2", "trace"]);
        standby.sql("ALTER TABLE shop.customers ALTER name TYPE varchar(60)");
        browser.wait_for(
            "article",
            &["schema_contract_invalid", "shop.customers.name", "character varying(60)", "Change it back"],
        );
        browser.wait_for("#transitions", &["schema_contract_invalid", "unavailable", "timeline 1"]);
        fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join("status.png"), browser.screenshot()).unwrap();
        assert_eq!(browser.complaints(), json!([]));

        assert_eq!(browser.evaluate("document.getElementById('stale').checkVisibility()"), false);
        gate.process.signal(Signal::STOP);
        crate::lab::eventually("it says that it is stale", || {
            browser.evaluate("document.getElementById('stale').checkVisibility()") == true
        });
    }

    #[test]
    #[ignore = "needs scripts/test --peers"]
    fn it_takes_the_token_as_a_password_and_shows_markup_as_text() {
        let (shop, files) = (Shop::new(), Authority::new());
        shop.server.sql(r#"CREATE TABLE shop.U&"<img src=x onerror=alert(1)>\000A\202E" ()"#);
        let gate =
            Gate::serve("shop@2", &format!("{} --token-file {}", shop.serve_arguments(), files.file("token", "open")));
        let browser = Browser::at(&format!("http://anyone:open@{}/", gate.http));
        for part in ["article", "#transitions"] {
            browser.wait_for(part, &[r#"table shop."<img src=x onerror=alert(1)>\u{a}\u{202e}""#]);
        }
        assert_eq!(browser.evaluate("document.images.length"), 0);
    }
}
