//! How a client knows its servers, and proves itself to them.

use std::{path::PathBuf, sync::Arc};

use rustls::{ClientConfig, sign::SingleCertAndKey};
use tonic::metadata::AsciiMetadataValue;

use crate::secrets::{self, SecretError};

/// TLS and a bearer token. The default is neither. The files are read again at each connect.
#[derive(Debug, Clone, Default)]
pub struct Credentials {
    /// Use TLS. Each of the next three implies it.
    pub tls: bool,
    /// The authorities to trust, as PEM, in place of the system's.
    pub ca: Option<PathBuf>,
    /// A certificate chain and its key, as PEM, for mutual TLS.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// The name that the servers' certificates must have, in place of the one that they are reached by.
    pub server_name: Option<String>,
    /// A file whose first line is the token. Without TLS it is sent only to loopback.
    pub token_file: Option<PathBuf>,
}

/// The files, as they were at one connect.
pub(super) struct LoadedCredentials {
    pub(super) tls: Option<ClientConfig>,
    pub(super) authorization: Option<AsciiMetadataValue>,
}

impl Credentials {
    pub(super) fn uses_tls(&self) -> bool {
        self.tls || self.ca.is_some() || self.identity.is_some() || self.server_name.is_some()
    }

    pub(super) fn load(&self) -> Result<LoadedCredentials, SecretError> {
        let authorization = self.token_file.as_ref().map(|file| {
            let header = format!("Bearer {}", secrets::tokens(file)?.swap_remove(0));
            let mut header = AsciiMetadataValue::try_from(header).map_err(|error| SecretError::new(file, error))?;
            header.set_sensitive(true);
            Ok(header)
        });
        Ok(LoadedCredentials {
            tls: self.uses_tls().then(|| self.tls()).transpose()?,
            authorization: authorization.transpose()?,
        })
    }

    fn tls(&self) -> Result<ClientConfig, SecretError> {
        let trusting = secrets::tls_client().with_root_certificates(secrets::authorities(self.ca.as_deref())?);
        let mut config = match &self.identity {
            Some((chain, key)) => {
                trusting.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(secrets::identity(chain, key)?)))
            }
            None => trusting.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(config)
    }
}
