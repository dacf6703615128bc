//! Whether a certificate is for a host, by libpq's rules. Unlike a browser's, they fall back on the common name.

use std::net::IpAddr;

use rustls::pki_types::ServerName;
use x509_cert::{
    Certificate,
    der::oid::db::rfc4519::COMMON_NAME,
    ext::pkix::{SubjectAltName, name::GeneralName},
};

/// The common name counts only if there is no alternative name of the host's own sort.
pub(super) fn is_for(certificate: &Certificate, host: &ServerName<'_>, common_name_counts: bool) -> bool {
    let content = &certificate.tbs_certificate;
    let Ok(alternatives) = content.get::<SubjectAltName>() else { return false };
    let alternatives = alternatives.map(|(_, names)| names.0).unwrap_or_default();
    let host = host.to_str();
    let ip = host.parse::<IpAddr>().ok();
    // A wildcard must not match the first number of an address.
    let matches = |name: &[u8]| name.eq_ignore_ascii_case(host.as_bytes()) || ip.is_none() && wildcard(name, &host);

    let mut has_own_sort = false;
    for alternative in &alternatives {
        let (own_sort, matched) = match (alternative, ip) {
            (GeneralName::DnsName(name), None) => (true, matches(name.as_bytes())),
            // An address written as a DNS name escapes name constraints, as a common name does.
            (GeneralName::DnsName(name), Some(_)) => (false, common_name_counts && matches(name.as_bytes())),
            (GeneralName::IpAddress(bytes), Some(IpAddr::V4(ip))) => (true, bytes.as_bytes() == ip.octets()),
            (GeneralName::IpAddress(bytes), Some(IpAddr::V6(ip))) => (true, bytes.as_bytes() == ip.octets()),
            _ => (false, false),
        };
        if matched {
            return true;
        }
        has_own_sort |= own_sort;
    }
    let common_name = content.subject.0.iter().flat_map(|part| part.0.iter()).find(|part| part.oid == COMMON_NAME);
    common_name_counts && !has_own_sort && common_name.is_some_and(|name| matches(name.value.value()))
}

/// `*.` stands for exactly one label.
fn wildcard(name: &[u8], host: &str) -> bool {
    let domains = name.strip_prefix(b"*.").zip(host.split_once('.'));
    domains.is_some_and(|(wanted, (_, domain))| !wanted.is_empty() && wanted.eq_ignore_ascii_case(domain.as_bytes()))
}
