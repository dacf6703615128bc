//! Certificates, keys and tokens, as people keep them in files. No error repeats a file's content.

use std::{
    fs::{File, Metadata},
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig, RootCertStore,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};

/// Several times a system's whole bundle of authorities.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// A file that cannot be used, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", file.display())]
pub struct SecretError {
    file: PathBuf,
    reason: String,
}

impl SecretError {
    /// `reason` must not quote the file.
    pub fn new(file: &Path, reason: impl ToString) -> Self {
        Self { file: file.to_owned(), reason: reason.to_string() }
    }
}

/// A small file.
pub fn bytes(file: &Path) -> Result<Vec<u8>, SecretError> {
    regular(file)?;
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|opened| opened.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| SecretError::new(file, error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(SecretError::new(file, format!("it may be at most {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// A pipe could be read only once, and opening one can block for ever.
pub fn regular(file: &Path) -> Result<Metadata, SecretError> {
    let metadata = file.metadata().map_err(|error| SecretError::new(file, error))?;
    if metadata.is_file() { Ok(metadata) } else { Err(SecretError::new(file, "it must be a regular file")) }
}

/// A small text file, less the byte order mark that Windows gives it.
pub fn text(file: &Path) -> Result<String, SecretError> {
    let text =
        String::from_utf8(bytes(file)?).map_err(|_| SecretError::new(file, "it must be text, saved as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The bearer tokens in a file, one to a line. There is at least one.
pub fn tokens(file: &Path) -> Result<Vec<String>, SecretError> {
    let tokens: Vec<String> =
        text(file)?.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect();
    if tokens.is_empty() {
        return Err(SecretError::new(file, "it holds no token"));
    }
    if !tokens.iter().all(|token| token.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(SecretError::new(file, "each line must be one token, of ASCII characters with no spaces"));
    }
    Ok(tokens)
}

/// The certificates in a PEM file. There is at least one.
pub fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, SecretError> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text(file)?.as_bytes()).collect();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| SecretError::new(file, "it holds no PEM certificate"))
}

/// The private key in a PEM file.
pub fn private_key(file: &Path) -> Result<PrivateKeyDer<'static>, SecretError> {
    PrivateKeyDer::from_pem_slice(text(file)?.as_bytes())
        .map_err(|_| SecretError::new(file, "it holds no unencrypted PEM private key"))
}

/// A chain of certificates, with the key of the first.
pub fn identity(chain: &Path, key: &Path) -> Result<CertifiedKey, SecretError> {
    let certificates = certificates(chain)?;
    let private = private_key(key)?;
    CertifiedKey::from_der(certificates, private, &provider()).map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => {
            SecretError::new(key, format!("it is not the key of {}", chain.display()))
        }
        rustls::Error::InvalidCertificate(_) => {
            SecretError::new(chain, "it is not a valid X.509 version 3 certificate")
        }
        _ => SecretError::new(key, "it is not an RSA, ECDSA or Ed25519 key of a usual size"),
    })
}

/// The authorities in a PEM file, or with no file, those that the system trusts.
pub fn authorities(file: Option<&Path>) -> Result<RootCertStore, SecretError> {
    let mut store = RootCertStore::empty();
    let Some(file) = file else {
        store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        return Ok(store);
    };
    store.add_parsable_certificates(certificates(file)?);
    if store.is_empty() { Err(SecretError::new(file, "it holds no valid certificate")) } else { Ok(store) }
}

/// The one source of cryptography. It is always named, since a client's program may have linked another.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with only a C compiler")]
pub fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// The start of a client's TLS settings.
pub fn tls_client() -> rustls::ConfigBuilder<ClientConfig, rustls::WantsVerifier> {
    #[allow(clippy::expect_used, reason = "it depends on no input")]
    ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens_in(content: &[u8]) -> Result<Vec<String>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        tokens(file.path()).map_err(|error| error.reason)
    }

    #[test]
    fn a_token_file_means_the_same_however_it_was_saved() {
        for content in ["new\nold", "new\nold\n", "\u{feff}new\r\nold\r\n", "\n new \t\n\nold\n\n", "new\rold\r"] {
            assert_eq!(tokens_in(content.as_bytes()).unwrap(), ["new", "old"], "{content:?}");
        }
    }

    #[test]
    fn a_file_with_no_usable_token_is_refused_without_being_quoted() {
        for (content, reason) in [
            (&b" \n"[..], "it holds no token"),
            (b"Bearer hunter2", "each line must be one token, of ASCII characters with no spaces"),
            (b"\xff\xfeh\0u\0n\0", "it must be text, saved as UTF-8"),
        ] {
            assert_eq!(tokens_in(content).unwrap_err(), reason);
        }
    }
}
