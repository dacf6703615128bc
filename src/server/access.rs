//! Who may ask: TLS, client certificates and bearer tokens, as their files last had them.

use std::{path::Path, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, header::AUTHORIZATION};
use rustls::{
    ServerConfig,
    server::{NoServerSessionStorage, WebPkiClientVerifier},
    sign::SingleCertAndKey,
};
use subtle::ConstantTimeEq;
use tokio::sync::watch;
use x509_cert::{Certificate, der::Decode};

use crate::{
    monitor::Followed,
    secrets::{self, SecretError},
};

/// What a caller must show. With none of it, anyone who can connect may ask.
pub struct Access {
    /// The server's TLS settings. With them, both listeners speak only TLS.
    pub tls: Option<watch::Receiver<Followed<Tls>>>,
    /// The bearer tokens, one of which a caller must show.
    pub tokens: Option<watch::Receiver<Followed<Vec<String>>>>,
    /// Whether a proxy in front decides who may connect, and under which names.
    pub behind_mesh: bool,
}

/// The server's certificate, and the authorities of its clients.
pub struct Tls {
    pub(super) grpc: Arc<ServerConfig>,
    pub(super) http: Arc<ServerConfig>,
    needs_client_certificate: bool,
    /// When the first certificate of the chain to expire does so, since 1970.
    expires: Option<Duration>,
}

/// What a caller lacks.
#[derive(Debug, thiserror::Error)]
pub(super) enum Denial {
    #[error("this server requires a client certificate")]
    Certificate,
    #[error("this server requires a valid bearer token")]
    Token,
}

impl Tls {
    /// Reads the files. With `client_authorities`, callers must have a certificate from one of those.
    pub fn load(certificate: &Path, key: &Path, client_authorities: Option<&Path>) -> Result<Self, SecretError> {
        let provider = secrets::provider();
        let clients = match client_authorities {
            None => WebPkiClientVerifier::no_client_auth(),
            // Probes have no certificate, so its absence is judged call by call.
            Some(file) => {
                WebPkiClientVerifier::builder_with_provider(secrets::authorities(Some(file))?.into(), provider.clone())
                    .allow_unauthenticated()
                    .build()
                    .map_err(|error| SecretError::new(file, error))?
            }
        };
        let identity = secrets::identity(certificate, key)?;
        let chain = identity.cert.iter().filter_map(|link| Certificate::from_der(link).ok());
        let expires = chain.map(|link| link.tbs_certificate.validity.not_after.to_unix_duration()).min();
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| SecretError::new(certificate, error))?
            .with_client_cert_verifier(clients)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
        // A resumed session is not verified again, and would outlive its client's certificate.
        (config.session_storage, config.send_tls13_tickets) = (Arc::new(NoServerSessionStorage {}), 0);
        let speaking = |protocol: &[u8]| {
            let mut config = config.clone();
            config.alpn_protocols = vec![protocol.to_vec()];
            Arc::new(config)
        };
        Ok(Self {
            grpc: speaking(b"h2"),
            http: speaking(b"http/1.1"),
            needs_client_certificate: client_authorities.is_some(),
            expires,
        })
    }
}

impl Access {
    /// Whether callers must prove anything.
    pub fn authenticates(&self) -> bool {
        self.tokens.is_some() || self.needs_client_certificate()
    }

    fn needs_client_certificate(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.borrow().last_good.needs_client_certificate)
    }

    pub(super) fn certificate_expiry(&self) -> Option<Duration> {
        self.tls.as_ref()?.borrow().last_good.expires
    }

    /// Whether a file has changed to something that cannot be used.
    pub(super) fn is_outdated(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.borrow().fault.is_some())
            || self.tokens.as_ref().is_some_and(|tokens| tokens.borrow().fault.is_some())
    }

    /// `certified` is whether the connection came with a certificate, which TLS has then verified.
    pub(super) fn admit(&self, certified: bool, headers: &HeaderMap) -> Result<(), Denial> {
        if !certified && self.needs_client_certificate() {
            return Err(Denial::Certificate);
        }
        let Some(tokens) = &self.tokens else { return Ok(()) };
        let shown = token_in(headers).ok_or(Denial::Token)?;
        let known = tokens.borrow().last_good.iter().any(|token| token.as_bytes().ct_eq(&shown).into());
        if known { Ok(()) } else { Err(Denial::Token) }
    }
}

/// The request's token. A browser can send one only as the password of Basic authentication, with any user name.
fn token_in(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, value) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(value.trim().into()),
        "basic" => BASE64_STANDARD.decode(value.trim()).ok()?.splitn(2, |byte| *byte == b':').nth(1).map(Vec::from),
        _ => None,
    }
}
