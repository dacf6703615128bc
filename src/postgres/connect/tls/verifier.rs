//! Checks as much of the server's certificate as `sslmode` asks for. Whatever the mode, the server must prove that
//! it holds the certificate's key, or channel binding would mean nothing.

use std::sync::atomic::{AtomicBool, Ordering};

use rustls::{
    CertificateError, DigitallySignedStruct, Error, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime},
};
use webpki::RawPublicKeyEntity;
use x509_cert::{Certificate, der::Decode};

use super::{failure::CertificateFault, names, trust::Trust};
use crate::secrets;

#[derive(Debug)]
pub(super) struct Verifier {
    /// None takes any certificate.
    trust: Option<Trust>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
    asked: AtomicBool,
}

impl Verifier {
    pub(super) fn new(trust: Option<Trust>, checks_name: bool) -> Self {
        let algorithms = secrets::provider().signature_verification_algorithms;
        Self { trust, checks_name, algorithms, asked: AtomicBool::new(false) }
    }

    pub(super) fn was_asked(&self) -> bool {
        self.asked.load(Ordering::Relaxed)
    }
}

/// By way of a trust anchor, the only form in which webpki parses X.509 version 1.
pub(super) fn public_key_of(
    certificate: &CertificateDer<'_>,
) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateFault> {
    Ok(webpki::spki_for_anchor(&webpki::anchor_from_trusted_cert(certificate)?))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.asked.store(true, Ordering::Relaxed);
        if let Some(trust) = &self.trust {
            let parsed = Certificate::from_der(presented).map_err(|_| CertificateFault::Malformed)?;
            trust.check(presented, &parsed, intermediates, now, self.algorithms.all)?;
            if self.checks_name && !names::is_for(&parsed, host, trust.vouches_for_common_name(intermediates)) {
                return Err(CertificateFault::WrongName.into());
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key_of(certificate)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(CertificateFault::from)?;
        // In TLS 1.2 a scheme does not fix the curve, so it may stand for several algorithms.
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|algorithm| key.verify_signature(*algorithm, message, signed.signature()).is_ok()) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(message, &public_key_of(certificate)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rustls::{
        ClientConnection, ServerConfig, ServerConnection,
        sign::{CertifiedKey, SingleCertAndKey},
        version::{TLS12, TLS13},
    };

    use super::*;

    /// PostgreSQL will not start with another's certificate, so this server is in memory.
    fn handshake(version: &'static rustls::SupportedProtocolVersion, holds_the_key: bool) -> Result<(), Error> {
        let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["db".to_owned()]).unwrap());
        let key = if holds_the_key { own.signing_key } else { other.signing_key };
        let key = secrets::provider().key_provider.load_private_key(key.serialize_der().try_into().unwrap()).unwrap();
        let identity = SingleCertAndKey::from(CertifiedKey::new(vec![own.cert.der().clone()], key));
        let server = ServerConfig::builder_with_provider(secrets::provider()).with_protocol_versions(&[version]);
        let server = server.unwrap().with_no_client_auth().with_cert_resolver(Arc::new(identity));
        let client =
            secrets::tls_client().dangerous().with_custom_certificate_verifier(Arc::new(Verifier::new(None, false)));
        let mut client = ClientConnection::new(client.with_no_client_auth().into(), "db".try_into().unwrap())?;
        let mut server = ServerConnection::new(server.into())?;

        let (mut hello, mut reply) = (Vec::new(), Vec::new());
        client.write_tls(&mut hello).unwrap();
        server.read_tls(&mut &hello[..]).unwrap();
        server.process_new_packets().unwrap();
        server.write_tls(&mut reply).unwrap();
        client.read_tls(&mut &reply[..]).unwrap();
        client.process_new_packets().map(drop)
    }

    #[test]
    fn even_an_unverified_server_must_hold_the_key_of_its_certificate() {
        for version in [&TLS12, &TLS13] {
            assert_eq!(handshake(version, true), Ok(()));
            assert_eq!(handshake(version, false), Err(CertificateError::BadSignature.into()));
        }
    }
}
