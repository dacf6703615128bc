//! What a real Kubernetes API server makes of the manifests. It has no nodes, so nothing is scheduled.

use std::{net::TcpStream, process::Command};

use serde_json::json;

use super::{
    chart::{CHART, EVERYTHING, MESH, SECURE, render},
    read, tool,
};
use crate::lab::{Authority, Finished, Running, eventually, free_port};

struct Cluster {
    _processes: [Running; 2],
    _files: Authority,
    kubeconfig: String,
}

impl Cluster {
    /// With a namespace that holds pods to the restricted profile.
    fn start() -> Self {
        let files = Authority::new();
        let (server, admin) = (files.issue("apiserver", &["127.0.0.1"]), files.issue("admin", &[]));
        let [client, peer, port] = [(); 3].map(|()| free_port());
        let etcd = Running::of(tool(
            "etcd",
            &format!(
                "--data-dir {}.etcd --listen-client-urls http://127.0.0.1:{client} --advertise-client-urls http://127.0.0.1:{client}
                 --listen-peer-urls http://127.0.0.1:{peer} --initial-advertise-peer-urls http://127.0.0.1:{peer}
                 --initial-cluster default=http://127.0.0.1:{peer}",
                files.certificate
            ),
        ));
        eventually("etcd listens", || TcpStream::connect(("127.0.0.1", client)).is_ok());
        let mut apiserver = Running::of(tool(
            "kube-apiserver",
            &format!(
                "--etcd-servers http://127.0.0.1:{client} --bind-address 127.0.0.1 --secure-port {port}
                 --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24
                 --tls-cert-file {0} --tls-private-key-file {1} --client-ca-file {2} --service-account-issuer test
                 --service-account-key-file {0} --service-account-signing-key-file {1}",
                server.certificate, server.key, files.certificate
            ),
        ));
        eventually("the API server listens", || {
            assert!(apiserver.is_running(), "{}", apiserver.stderr());
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test", "namespace": "gated" } }],
            "clusters": [{ "name": "test", "cluster": { "server": format!("https://127.0.0.1:{port}"), "certificate-authority": files.certificate } }],
            "users": [{ "name": "test", "user": { "client-certificate": admin.certificate, "client-key": admin.key } }],
        });
        let kubeconfig = files.file("kubeconfig", &kubeconfig.to_string());
        let cluster = Self { _processes: [apiserver, etcd], _files: files, kubeconfig };
        eventually("it is ready", || Finished::of(cluster.tool("kubectl", "get --raw /readyz")).status == 0);
        cluster.run("kubectl", "create namespace gated");
        cluster.run("kubectl", "label namespace gated pod-security.kubernetes.io/warn=restricted");
        cluster
    }

    fn tool(&self, name: &str, arguments: &str) -> Command {
        let mut command = tool(name, arguments);
        command.env("KUBECONFIG", &self.kubeconfig);
        command
    }

    #[track_caller]
    fn run(&self, name: &str, arguments: &str) -> String {
        Finished::of(self.tool(name, arguments)).succeeded()
    }

    /// Admission only warns about a pod's template, so a warning fails.
    fn dry_run(&self, yaml: &str) -> Finished {
        let arguments = "create --dry-run=server --validate=strict --warnings-as-errors --filename -";
        let mut kubectl = Running::of(self.tool("kubectl", arguments));
        kubectl.send(yaml);
        kubectl.finish()
    }
}

// One test, because an API server takes seconds to start.
#[test]
#[ignore = "needs scripts/test --peers"]
fn an_api_server_admits_every_manifest_as_restricted_and_an_upgrade_keeps_an_emergency_waiver() {
    let cluster = Cluster::start();
    let [secure, mesh, everything] = [SECURE, MESH, EVERYTHING].map(|values| render(values).succeeded());
    for manifests in [&secure, &mesh, &everything, &read("deploy/sidecar/deployment.yaml")] {
        cluster.dry_run(manifests).says(0, "deployment.apps/");
    }
    cluster.dry_run(&secure.replace("drop: [ALL]", "drop: []")).says(1, "would violate PodSecurity \"restricted");
    cluster.dry_run(&secure.replace("minReadySeconds", "minReadySecond")).says(1, "unknown field");

    let release = format!("upgrade --install readygate {CHART} {SECURE}");
    assert!(cluster.run("helm", &release).contains("readygate.gated.svc:7432"));
    // As the manual does it.
    let create =
        "create configmap readygate-overrides --from-literal=overrides.toml=by-hand --dry-run=client --output=yaml";
    let mut patch = Running::of(cluster.tool("kubectl", "patch configmap readygate-overrides --patch-file=/dev/stdin"));
    patch.send(&cluster.run("kubectl", create));
    patch.finish().succeeded();
    cluster.run("helm", &format!("{release} --set lease=7s"));
    assert!(cluster.run("kubectl", "get deployment readygate --output json").contains("--lease=7s"));
    assert!(cluster.run("kubectl", "get configmap readygate-overrides --output jsonpath={.data}").contains("by-hand"));
}
