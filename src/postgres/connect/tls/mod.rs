//! TLS to PostgreSQL: what the `ssl*` keywords ask for, and the files that they name.

mod failure;
mod names;
mod trust;
mod verifier;

use std::{path::Path, sync::Arc};

use rustls::{
    ClientConfig, RootCertStore,
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};
use strum::{EnumString, IntoStaticStr};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::{
    trust::Trust,
    verifier::{Verifier, public_key_of},
};
use super::{
    endpoint::Endpoint,
    files::{self, OptionalFile},
    url::{Settings, UrlError, wrong},
};
use crate::secrets::{self, SecretError};

pub(super) use self::failure::tls_error;

/// `sslmode`, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// The settings for one host.
pub(super) struct TlsSettings {
    pub(super) mode: Mode,
    /// None with `sslrootcert=system`.
    root: Option<OptionalFile>,
    /// For `verify-full` with no root file. Read once: they are hundreds of files.
    system: Option<Arc<RootCertStore>>,
    revoked: OptionalFile,
    /// None with `sslcertmode=disable`.
    certificate: Option<OptionalFile>,
    key: OptionalFile,
    /// All but the verifier and the client's certificate.
    base: ClientConfig,
}

/// For one login, made from the files as they were then.
pub(super) struct Connector {
    pub(super) driver: MakeRustlsConnect,
    verifier: Arc<Verifier>,
}

impl Connector {
    /// Whether a handshake got as far as the server's certificate.
    pub(super) fn was_used(&self) -> bool {
        self.verifier.was_asked()
    }
}

impl TlsSettings {
    /// None if this endpoint never uses TLS.
    pub(super) fn of(settings: &Settings, endpoint: &Endpoint) -> Result<Option<Self>, UrlError> {
        let wants_system = settings.get("sslrootcert") == Some("system");
        let mode = match settings.get("sslmode") {
            Some(mode) => mode.parse().map_err(|_| wrong("sslmode is not valid"))?,
            None if wants_system || endpoint.is_remote() => Mode::VerifyFull,
            None => Mode::Prefer,
        };
        // Anyone can get some certificate from a public authority.
        if wants_system && mode != Mode::VerifyFull {
            return Err(wrong("sslrootcert=system needs sslmode=verify-full"));
        }
        if settings.is("sslnegotiation", "direct") && mode < Mode::Require {
            return Err(wrong("sslnegotiation=direct needs sslmode=require, verify-ca or verify-full"));
        }
        if mode == Mode::Disable || matches!(endpoint, Endpoint::Socket(_)) {
            return Ok(None);
        }

        let file = |keyword, usual| OptionalFile::of(settings, keyword, usual);
        let root = (!wants_system).then(|| file("sslrootcert", ".postgresql/root.crt"));
        let system = match (in_use(&root)?, mode) {
            (Some(_), _) => None,
            (None, Mode::VerifyFull) => Some(Arc::new(secrets::authorities(None)?)),
            (None, Mode::VerifyCa) => {
                return Err(wrong("sslmode=verify-ca needs sslrootcert, or ~/.postgresql/root.crt"));
            }
            (None, _) if settings.get("sslcrl").is_some() => return Err(wrong("sslcrl needs sslrootcert")),
            (None, _) => None,
        };
        Ok(Some(Self {
            mode,
            root,
            system,
            revoked: file("sslcrl", ".postgresql/root.crl"),
            certificate: (!settings.is("sslcertmode", "disable"))
                .then(|| file("sslcert", ".postgresql/postgresql.crt")),
            key: file("sslkey", ".postgresql/postgresql.key"),
            base: base_config(settings)?,
        }))
    }

    /// Whether it checks certificates against the system's authorities.
    pub(super) fn trusts_the_system(&self) -> bool {
        self.system.is_some()
    }

    /// Reads the files. This may block.
    pub(super) fn connector(&self) -> Result<Connector, SecretError> {
        // As in libpq, a root file is used whatever the mode.
        let trust = match (in_use(&self.root)?, &self.system) {
            (Some(file), _) => Some(Trust::of_file(file, self.revoked.in_use()?)?),
            (None, Some(system)) => Some(Trust::of_system(system.clone(), self.revoked.in_use()?)?),
            (None, None) => None,
        };
        let verifier = Arc::new(Verifier::new(trust, self.mode == Mode::VerifyFull));
        let mut config = self.base.clone();
        config.dangerous().set_certificate_verifier(verifier.clone());
        if let Some(certificate) = in_use(&self.certificate)? {
            let key = self.key.in_use()?.ok_or_else(|| SecretError::new(certificate, "it needs a key; give sslkey"))?;
            config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity(certificate, key)?));
        }
        Ok(Connector { driver: MakeRustlsConnect::new(config), verifier })
    }
}

/// The driver wants a connector even where it will not use one. This one trusts nobody.
pub(super) fn unused_connector() -> MakeRustlsConnect {
    MakeRustlsConnect::new(secrets::tls_client().with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}

fn in_use(file: &Option<OptionalFile>) -> Result<Option<&Path>, SecretError> {
    file.as_ref().map_or(Ok(None), OptionalFile::in_use)
}

fn base_config(settings: &Settings) -> Result<ClientConfig, UrlError> {
    let mut versions = Vec::new();
    if !settings.is("ssl_max_protocol_version", "TLSv1.2") {
        versions.push(&TLS13);
    }
    if !settings.is("ssl_min_protocol_version", "TLSv1.3") {
        versions.push(&TLS12);
    }
    let mut config = ClientConfig::builder_with_provider(secrets::provider())
        .with_protocol_versions(&versions)
        .map_err(|_| wrong("ssl_min_protocol_version is above ssl_max_protocol_version"))?
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    config.enable_sni = !settings.is("sslsni", "0");
    // Direct negotiation requires the protocol to be named.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    // A resumed session would skip the verifier.
    config.resumption = rustls::client::Resumption::disabled();
    Ok(config)
}

/// Unlike `secrets::identity` it takes an X.509 version 1 certificate, as PostgreSQL does.
fn identity(chain: &Path, key: &Path) -> Result<CertifiedKey, SecretError> {
    files::private_or_roots(key)?;
    let certificates = secrets::certificates(chain)?;
    let signer = secrets::provider()
        .key_provider
        .load_private_key(secrets::private_key(key)?)
        .map_err(|_| SecretError::new(key, "it is not an RSA, ECDSA or Ed25519 key of a usual size"))?;
    let certified = certificates.first().and_then(|first| public_key_of(first).ok());
    if signer.public_key() != certified {
        return Err(SecretError::new(key, format!("it is not the key of {}", chain.display())));
    }
    Ok(CertifiedKey::new(certificates, signer))
}
