//! Every keyword of libpq 18: its variable, and the values that readygate can take.

use self::Takes::*;
use super::error::UrlError;

pub(in crate::postgres::connect) struct Keyword {
    pub(in crate::postgres::connect) name: &'static str,
    pub(in crate::postgres::connect) variable: Option<&'static str>,
    takes: Takes,
}

enum Takes {
    Anything,
    OneOf(&'static [&'static str]),
    /// libpq takes more, which readygate cannot honour. Ignoring those would drop a safeguard. With what to do instead.
    Only(&'static [&'static str], &'static str),
}

const TLS_VERSIONS: &[&str] = &["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];
const PASSWORD_OR_CERTIFICATE: Takes = Only(&[], "log in with a password or a client certificate");

const KEYWORDS: &[Keyword] = &[
    keyword("host", "PGHOST", Anything),
    keyword("hostaddr", "PGHOSTADDR", Anything),
    keyword("port", "PGPORT", Anything),
    keyword("dbname", "PGDATABASE", Anything),
    keyword("user", "PGUSER", Anything),
    keyword("password", "PGPASSWORD", Anything),
    keyword("passfile", "PGPASSFILE", Anything),
    keyword("service", "PGSERVICE", Anything),
    keyword("options", "PGOPTIONS", Anything),
    keyword("application_name", "PGAPPNAME", Anything),
    keyword("fallback_application_name", "", Anything),
    keyword("channel_binding", "PGCHANNELBINDING", OneOf(&["disable", "prefer", "require"])),
    keyword("sslmode", "PGSSLMODE", OneOf(&["disable", "allow", "prefer", "require", "verify-ca", "verify-full"])),
    keyword("sslnegotiation", "PGSSLNEGOTIATION", OneOf(&["postgres", "direct"])),
    keyword("sslrootcert", "PGSSLROOTCERT", Anything),
    keyword("sslcrl", "PGSSLCRL", Anything),
    keyword("sslcert", "PGSSLCERT", Anything),
    keyword("sslkey", "PGSSLKEY", Anything),
    keyword("sslsni", "PGSSLSNI", OneOf(&["0", "1"])),
    keyword("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", OneOf(TLS_VERSIONS)),
    keyword("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Only(&["TLSv1.2", "TLSv1.3"], "allow TLSv1.2")),
    // Refused.
    keyword("sslcertmode", "PGSSLCERTMODE", Only(&["disable", "allow"], "use allow or disable")),
    keyword("sslcrldir", "PGSSLCRLDIR", Only(&[], "put the lists in one file, and name it with sslcrl")),
    keyword("sslpassword", "", Only(&[], "give sslkey a key that is not encrypted")),
    keyword("require_auth", "PGREQUIREAUTH", Only(&[], "channel_binding=require insists on SCRAM over TLS")),
    keyword("requirepeer", "PGREQUIREPEER", Only(&[], "keep the socket in a folder that only PostgreSQL can write")),
    keyword("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"], "encrypt with sslmode=verify-full")),
    keyword("min_protocol_version", "PGMINPROTOCOLVERSION", Only(&["3.0"], "allow 3.0")),
    keyword("replication", "", Only(&["0", "false", "off", "no"], "use an ordinary connection")),
    keyword("scram_client_key", "", PASSWORD_OR_CERTIFICATE),
    keyword("scram_server_key", "", PASSWORD_OR_CERTIFICATE),
    keyword("oauth_issuer", "", PASSWORD_OR_CERTIFICATE),
    keyword("oauth_client_id", "", PASSWORD_OR_CERTIFICATE),
    keyword("oauth_client_secret", "", PASSWORD_OR_CERTIFICATE),
    keyword("oauth_scope", "", PASSWORD_OR_CERTIFICATE),
    // Ignored, since every host is watched.
    keyword(
        "target_session_attrs",
        "",
        OneOf(&["any", "read-write", "read-only", "primary", "standby", "prefer-standby"]),
    ),
    keyword("load_balance_hosts", "", OneOf(&["disable", "random"])),
    // Ignored, since the lease rests on readygate's own deadlines.
    keyword("connect_timeout", "", Anything),
    keyword("tcp_user_timeout", "", Anything),
    keyword("keepalives", "", Anything),
    keyword("keepalives_idle", "", Anything),
    keyword("keepalives_interval", "", Anything),
    keyword("keepalives_count", "", Anything),
    // Ignored, and none of them is a safeguard.
    keyword("client_encoding", "", Anything),
    keyword("max_protocol_version", "", Anything),
    keyword("sslcompression", "", Anything),
    keyword("sslkeylogfile", "", Anything),
    keyword("krbsrvname", "", Anything),
    keyword("gsslib", "", Anything),
    keyword("gssdelegation", "", Anything),
];

/// Common in other drivers' URLs. No other unknown word is repeated, since it may be part of a password.
const FOREIGN: &[&str] =
    &["schema", "currentSchema", "search_path", "pgbouncer", "connection_limit", "pool_timeout", "ssl", "sslaccept"];

const fn keyword(name: &'static str, variable: &'static str, takes: Takes) -> Keyword {
    Keyword { name, variable: if variable.is_empty() { None } else { Some(variable) }, takes }
}

impl Keyword {
    pub(in crate::postgres::connect) fn all() -> &'static [Self] {
        KEYWORDS
    }

    pub(super) fn named(name: &str) -> Result<&'static Self, UrlError> {
        KEYWORDS.iter().find(|keyword| keyword.name == name).ok_or_else(|| {
            FOREIGN.iter().find(|word| **word == name).map_or(UrlError::UnknownKeyword, |word| UrlError::Foreign(word))
        })
    }

    pub(super) fn check(&self, value: &str) -> Result<(), UrlError> {
        let among = |values: &[&str]| values.iter().any(|known| known.eq_ignore_ascii_case(value));
        let problem = match self.takes {
            OneOf(values) if !among(values) => format!("must be one of {}", values.join(", ")),
            Only([], instead) => format!("is not supported; {instead}"),
            Only(values, instead) if !among(values) => format!("has a value that is not supported; {instead}"),
            _ => return Ok(()),
        };
        let variable = self.variable.map(|variable| format!(" (or {variable})")).unwrap_or_default();
        Err(UrlError::Setting(format!("{}{variable} {problem}", self.name)))
    }
}
