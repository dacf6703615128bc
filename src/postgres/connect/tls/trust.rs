//! Whether an authority vouches for a certificate. webpki decides, but for two kinds that it refuses and that
//! PostgreSQL's manual has people make: a self-signed one that is its own root, and X.509 version 1.

use std::{path::Path, sync::Arc};

use rustls::{
    RootCertStore,
    pki_types::{
        CertificateDer, CertificateRevocationListDer, SignatureVerificationAlgorithm, UnixTime, pem::PemObject,
    },
};
use webpki::{
    CertRevocationList, EndEntityCert, ExpirationPolicy, KeyUsage, OwnedCertRevocationList, RawPublicKeyEntity,
    RevocationOptionsBuilder,
};
use x509_cert::{
    Certificate, Version,
    der::{Any, Encode},
};

use super::failure::CertificateFault;
use crate::secrets::{self, SecretError};

type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

#[derive(Debug)]
pub(super) struct Trust {
    roots: Arc<RootCertStore>,
    /// The certificates in the root file. There are none when the roots are the system's.
    listed: Vec<CertificateDer<'static>>,
    revoked: Vec<CertRevocationList<'static>>,
}

impl Trust {
    pub(super) fn of_file(file: &Path, revoked: Option<&Path>) -> Result<Self, SecretError> {
        let (listed, mut roots) = (secrets::certificates(file)?, RootCertStore::empty());
        roots.add_parsable_certificates(listed.iter().cloned());
        if roots.is_empty() {
            return Err(SecretError::new(file, "it holds no valid certificate"));
        }
        Ok(Self { roots: roots.into(), listed, revoked: revocation_lists(revoked)? })
    }

    pub(super) fn of_system(roots: Arc<RootCertStore>, revoked: Option<&Path>) -> Result<Self, SecretError> {
        Ok(Self { roots, listed: Vec::new(), revoked: revocation_lists(revoked)? })
    }

    pub(super) fn check(
        &self,
        presented: &CertificateDer<'_>,
        parsed: &Certificate,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
        algorithms: Algorithms,
    ) -> Result<(), CertificateFault> {
        let content = &parsed.tbs_certificate;
        let self_signed = content.subject == content.issuer;
        // Only webpki checks revocation, so with a list there is no way round it.
        if self.revoked.is_empty() && !self.listed.is_empty() {
            let is_own_root = self_signed && self.listed.contains(presented);
            if is_own_root || content.version == Version::V1 && self.root_signed(parsed, algorithms) == Some(true) {
                let [from, until] =
                    [content.validity.not_before, content.validity.not_after].map(|time| time.to_unix_duration());
                let in_date = (from.as_secs()..=until.as_secs()).contains(&now.as_secs());
                return if in_date { Ok(()) } else { Err(CertificateFault::OutOfDate) };
            }
        }
        let lists: Vec<_> = self.revoked.iter().collect();
        let revocation = RevocationOptionsBuilder::new(&lists)
            .ok()
            .map(|options| options.with_expiration_policy(ExpirationPolicy::Enforce).build());
        let (roots, usage) = (&self.roots.roots, KeyUsage::server_auth());
        let verified = EndEntityCert::try_from(presented).and_then(|certificate| {
            certificate.verify_for_usage(algorithms, roots, intermediates, now, usage, revocation, None).map(drop)
        });
        match verified {
            Err(webpki::Error::CaUsedAsEndEntity) if self_signed => Err(CertificateFault::SelfSigned),
            verified => Ok(verified?),
        }
    }

    /// A common name escapes name constraints, and public authorities no longer answer for it.
    pub(super) fn vouches_for_common_name(&self, intermediates: &[CertificateDer<'_>]) -> bool {
        let unconstrained = |certificate: &CertificateDer<'_>| {
            webpki::anchor_from_trusted_cert(certificate).is_ok_and(|anchor| anchor.name_constraints.is_none())
        };
        !self.listed.is_empty() && self.listed.iter().all(unconstrained) && intermediates.iter().all(unconstrained)
    }

    /// Whether a root itself signed it. Longer chains are left to webpki. None if it cannot be encoded again.
    fn root_signed(&self, certificate: &Certificate, algorithms: Algorithms) -> Option<bool> {
        let content = &certificate.tbs_certificate;
        let (message, signature) = (content.to_der().ok()?, certificate.signature.as_bytes()?);
        let (issuer, algorithm) = (Any::encode_from(&content.issuer).ok()?, Any::encode_from(&content.signature).ok()?);
        let mut issuers =
            self.roots.roots.iter().filter(|root| *root.subject == *issuer.value() && root.name_constraints.is_none());
        Some(issuers.any(|root| {
            let mut candidates = algorithms.iter().filter(|known| *known.signature_alg_id() == *algorithm.value());
            RawPublicKeyEntity::try_from(&webpki::spki_for_anchor(root))
                .is_ok_and(|key| candidates.any(|known| key.verify_signature(*known, &message, signature).is_ok()))
        }))
    }
}

fn revocation_lists(file: Option<&Path>) -> Result<Vec<CertRevocationList<'static>>, SecretError> {
    let Some(file) = file else { return Ok(Vec::new()) };
    let lists: Option<Vec<_>> = CertificateRevocationListDer::pem_slice_iter(secrets::text(file)?.as_bytes())
        .map(|list| Some(OwnedCertRevocationList::from_der(&list.ok()?).ok()?.into()))
        .collect();
    let lists = lists.filter(|lists| !lists.is_empty());
    lists.ok_or_else(|| SecretError::new(file, "it must hold revocation lists of version 2, in PEM"))
}
