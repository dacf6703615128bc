//! The flags of `serve` that say who may ask.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::bail;
use clap::{Args, builder::BoolishValueParser};
use readygate::{
    secrets,
    server::{Access, Tls},
};

use crate::follow::follow;

#[derive(Args, Clone)]
#[command(next_help_heading = "Access (changes to the files are picked up)")]
pub struct AccessFiles {
    /// The server's certificate chain, as PEM. Both listeners then speak only TLS
    #[arg(long, env = "READYGATE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, env = "READYGATE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Callers must have a certificate from one of these authorities
    #[arg(long, env = "READYGATE_TLS_CLIENT_CA", value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
    /// Callers must have one of these bearer tokens, one to a line
    #[arg(long, env = "READYGATE_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Listen beyond loopback without them, because a mesh provides TLS and authentication
    #[arg(long, env = "READYGATE_BEHIND_MESH", value_parser = BoolishValueParser::new())]
    behind_mesh: bool,
}

impl AccessFiles {
    /// Reads the files, and refuses listeners that they would leave open to the network.
    pub fn guarding(self, listeners: [SocketAddr; 2]) -> anyhow::Result<Access> {
        let tls = self.tls_cert.zip(self.tls_key).map(|(certificate, key)| {
            let files: Vec<PathBuf> =
                [certificate.clone(), key.clone()].into_iter().chain(self.tls_client_ca.clone()).collect();
            follow(move || files.clone(), move || Ok(Tls::load(&certificate, &key, self.tls_client_ca.as_deref())?))
        });
        let tokens = self.token_file.map(|file| {
            let files = vec![file.clone()];
            follow(move || files.clone(), move || Ok(secrets::tokens(&file)?))
        });
        let access = Access { tls: tls.transpose()?, tokens: tokens.transpose()?, behind_mesh: self.behind_mesh };

        let guarded = access.behind_mesh || (access.tls.is_some() && access.authenticates());
        if let Some(open) = listeners.iter().find(|address| !guarded && !address.ip().to_canonical().is_loopback()) {
            bail!(
                "{open} is beyond loopback, so it needs TLS (--tls-cert and --tls-key) and authentication \
                 (--token-file or --tls-client-ca). If a mesh provides both, say so with --behind-mesh"
            );
        }
        Ok(access)
    }
}
