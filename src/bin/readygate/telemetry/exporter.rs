//! OTLP, as the standard `OTEL_*` variables ask for it.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{anyhow, bail, ensure};
use hyper_rustls::HttpsConnectorBuilder;
use opentelemetry::KeyValue;
use opentelemetry_http::hyper::HyperClient;
use opentelemetry_otlp::{ExporterBuildError, OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use readygate::secrets;
use rustls::sign::SingleCertAndKey;
use tokio::runtime::Runtime;
use tonic::transport::{ClientTlsConfig, Identity};

/// `None` unless an endpoint or an exporter is named. The SDK reads the variables that are not read here.
pub fn from_environment() -> anyhow::Result<Option<SdkTracerProvider>> {
    let disabled = variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    match variable("OTEL_TRACES_EXPORTER").map(|name| name.to_lowercase()).as_deref() {
        _ if disabled => return Ok(None),
        None if otlp_variable("ENDPOINT").is_none() => return Ok(None),
        Some("none") => return Ok(None),
        Some(names) if names.split(',').all(|name| name.trim() != "otlp") => {
            bail!("OTEL_TRACES_EXPORTER must have otlp, or be none")
        }
        _ => {}
    }
    // A later attribute replaces an earlier one, so the environment overrides the defaults.
    let resource = Resource::builder_empty()
        .with_service_name("readygate")
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_detectors(&[Box::new(TelemetryResourceDetector), Box::new(EnvResourceDetector::new())])
        .with_attributes(variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name)));
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).thread_name("otlp").enable_all().build()?;
    // Never dropped, since that would wait for an export to a dead collector.
    let runtime: &Runtime = Box::leak(runtime.into());
    let otlp = {
        let _entered = runtime.enter();
        otlp()?
    };
    let exporter = Exporter { otlp, runtime, failing: false.into() };
    Ok(Some(SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build()))
}

fn otlp() -> anyhow::Result<opentelemetry_otlp::SpanExporter> {
    let [authority, certificate, key] =
        ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"].map(|name| otlp_variable(name).map(PathBuf::from));
    ensure!(certificate.is_some() == key.is_some(), "an OTLP client certificate and its key must be given together");
    let (authorities, files) = (secrets::authorities(authority.as_deref())?, certificate.zip(key));
    let identity = files.as_ref().map(|(certificate, key)| secrets::identity(certificate, key)).transpose()?;

    let builder = opentelemetry_otlp::SpanExporter::builder();
    let built = match otlp_variable("PROTOCOL").map(|name| name.to_lowercase()).as_deref() {
        Some("grpc") => {
            let mut tls = ClientTlsConfig::new().trust_anchors(authorities.roots);
            if let Some((certificate, key)) = &files {
                tls = tls.identity(Identity::from_pem(secrets::text(certificate)?, secrets::text(key)?));
            }
            builder.with_tonic().with_tls_config(tls).build()
        }
        None | Some("http/protobuf") => {
            let tls = secrets::tls_client().with_root_certificates(authorities);
            let tls = match identity {
                Some(identity) => tls.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
                None => tls.with_no_client_auth(),
            };
            let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
            let millis = otlp_variable("TIMEOUT").and_then(|millis| millis.parse().ok());
            let timeout = millis.map_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Duration::from_millis);
            builder.with_http().with_http_client(HyperClient::new(connector, timeout, None)).build()
        }
        Some(_) => bail!("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf"),
    };
    // The SDK's error is dropped, since it quotes the endpoint, which can hold a password.
    built.map_err(|_: ExporterBuildError| anyhow!("the OTLP endpoint is not a URL, or the compression is not gzip"))
}

/// An empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn otlp_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// Exports on a thread of its own, and logs only the start and the end of a spell of failures.
#[derive(Debug)]
struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    runtime: &'static Runtime,
    failing: AtomicBool,
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        // The SDK calls this from a plain thread.
        let result = self.runtime.block_on(self.otlp.export(batch));
        match (self.failing.swap(result.is_err(), Relaxed), &result) {
            (false, Err(_)) => tracing::warn!("the OTLP collector is not taking spans, so they are dropped"),
            (true, Ok(())) => tracing::info!("the OTLP collector is taking spans again"),
            _ => {}
        }
        result
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
