//! Why a handshake failed, in readygate's own words.

use std::sync::Arc;

use rustls::{AlertDescription, CertificateError, OtherError};

use crate::model::{ReadError, ReadErrorKind};

/// What is wrong with the server's certificate.
#[derive(Debug, thiserror::Error)]
pub(super) enum CertificateFault {
    #[error("no trusted authority signed it")]
    UnknownIssuer,
    #[error("it is self-signed, so sslrootcert must be that very certificate")]
    SelfSigned,
    #[error(
        "it is X.509 version 1, which counts only if its own issuer is in sslrootcert and there is no revocation list"
    )]
    Version1,
    #[error("it is revoked")]
    Revoked,
    #[error("the revocation lists are out of date, or do not cover every authority in its chain")]
    RevocationUnknown,
    #[error("its chain has a weak or unsupported signature, such as SHA-1, P-521 or RSA under 2048 bits")]
    Algorithm,
    #[error("it is malformed")]
    Malformed,
    #[error("its chain is not valid for a server")]
    Unfit,
    #[error("it, or one in its chain, has expired or is not valid yet")]
    OutOfDate,
    #[error("it is for another name")]
    WrongName,
}

impl From<webpki::Error> for CertificateFault {
    fn from(error: webpki::Error) -> Self {
        use webpki::Error::*;
        match error {
            UnknownIssuer | InvalidSignatureForPublicKey => Self::UnknownIssuer,
            UnsupportedCertVersion => Self::Version1,
            CertRevoked => Self::Revoked,
            UnknownRevocationStatus | CrlExpired { .. } => Self::RevocationUnknown,
            UnsupportedSignatureAlgorithmContext(_) | UnsupportedSignatureAlgorithmForPublicKeyContext(_) => {
                Self::Algorithm
            }
            BadDer | BadDerTime | TrailingData(_) => Self::Malformed,
            CertExpired { .. } | CertNotValidYet { .. } | InvalidCertValidity => Self::OutOfDate,
            _ => Self::Unfit,
        }
    }
}

impl From<CertificateFault> for rustls::Error {
    fn from(fault: CertificateFault) -> Self {
        CertificateError::Other(OtherError(Arc::new(fault))).into()
    }
}

/// What an error of TLS means for readiness.
pub(in crate::postgres::connect) fn tls_error(error: &rustls::Error) -> ReadError {
    use AlertDescription::*;
    let fault = match error {
        rustls::Error::InvalidCertificate(CertificateError::Other(other)) => other.0.downcast_ref::<CertificateFault>(),
        _ => None,
    };
    let kind = match (fault, error) {
        (Some(CertificateFault::WrongName), _) => ReadErrorKind::CertificateNameWrong,
        (Some(CertificateFault::OutOfDate), _) => ReadErrorKind::CertificateExpired,
        (Some(_), _) => ReadErrorKind::CertificateUntrusted,
        (
            None,
            rustls::Error::AlertReceived(
                UnknownCA
                | BadCertificate
                | CertificateExpired
                | CertificateRevoked
                | CertificateRequired
                | CertificateUnknown
                | UnsupportedCertificate,
            ),
        ) => ReadErrorKind::ClientCertificateRefused,
        (None, _) => ReadErrorKind::TlsFailed,
    };
    match (fault, error) {
        (Some(fault), _) => ReadError::explained(kind, fault.to_string()),
        (None, rustls::Error::AlertReceived(alert)) => ReadError::explained(kind, format!("TLS alert {alert:?}")),
        (None, _) => kind.into(),
    }
}
