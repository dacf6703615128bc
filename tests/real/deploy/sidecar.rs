//! The sidecar example's containers.

use super::{
    named,
    pod::{Objects, Pod},
    read,
    sandbox::serve,
};
use crate::lab::{Running, Shop, eventually};

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_sidecar_holds_back_the_application_and_its_probe_follows_the_verdict() {
    let shop = Shop::new();
    let mut pod = Pod::of(&Objects::of(&read("deploy/sidecar/deployment.yaml")), "Deployment");
    pod.give("shop-auditor", "url", &shop.server.url("shop_auditor"));
    pod.give("shop-contracts", "shop-2.toml", &shop.contract_text());
    let [sidecar, wait] = ["readygate", "wait"].map(|name| named(&pod.spec["initContainers"], &name.into()));
    let probe = || pod.exec(sidecar, &sidecar["readinessProbe"]["exec"]["command"]);

    shop.server.sql("CREATE INDEX stray ON shop.orders (id)");
    // Kubernetes does not wait for the sidecar to listen.
    let mut wait = Running::of(pod.command(wait));
    let _server = serve(pod.command(sidecar));
    eventually("the probe says why it fails", || probe().stdout.contains("schema_contract_invalid"));
    assert!(probe().status == 1 && wait.is_running());

    shop.server.sql("DROP INDEX shop.stray");
    wait.finish().succeeded();
    probe().succeeded();
}
