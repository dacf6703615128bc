//! One readygate server, asked once.

use std::{net::SocketAddr, str::FromStr, time::Duration};

use tonic::transport::{Channel, Endpoint};

use crate::{
    verdict::{Explanation, Subject, Verdict},
    wire::v1::{self, readiness_client::ReadinessClient},
};

const CONNECT_DEADLINE: Duration = Duration::from_secs(2);
/// A server that has just started holds its answer until the first observation ends.
pub(super) const REPLY_DEADLINE: Duration = Duration::from_secs(10);
/// An explanation of many contracts, or the ids of many migrations, can pass tonic's 4 MiB.
const MAX_REPLY_BYTES: usize = 64 << 20;

/// The address of a readygate server, as `HOST:PORT`.
#[derive(Debug, Clone)]
pub struct Remote {
    endpoint: Endpoint,
}

/// A text that is not `HOST:PORT`. It is not repeated, in case it is a database URL.
#[derive(Debug, thiserror::Error)]
#[error("a readygate server's address is HOST:PORT")]
pub struct BadAddress;

/// Why a server gave no verdict.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    /// It could not be reached, or went away. Trying again may help.
    #[error("no answer")]
    Unreachable,
    /// It refused the request itself.
    #[error("{0}")]
    Refused(String),
}

impl From<tonic::Status> for RemoteError {
    fn from(status: tonic::Status) -> Self {
        match status.code() {
            tonic::Code::InvalidArgument => Self::Refused(status.message().to_owned()),
            tonic::Code::Unimplemented => Self::Refused("that is not a readygate server".to_owned()),
            _ => Self::Unreachable,
        }
    }
}

impl FromStr for Remote {
    type Err = BadAddress;

    fn from_str(address: &str) -> Result<Self, BadAddress> {
        let address = address.trim().trim_start_matches("http://").trim_end_matches('/');
        let authority: http::uri::Authority = address.parse().map_err(|_| BadAddress)?;
        if authority.port().is_none() || address.contains('@') {
            return Err(BadAddress);
        }
        let endpoint = Endpoint::from_shared(format!("http://{authority}")).map_err(|_| BadAddress)?;
        Ok(Self { endpoint: endpoint.connect_timeout(CONNECT_DEADLINE).timeout(REPLY_DEADLINE) })
    }
}

impl Remote {
    /// The same server, at one of the addresses that its name resolves to.
    pub(super) fn at(&self, address: SocketAddr) -> Result<Self, BadAddress> {
        let resolved: Self = address.to_string().parse()?;
        Ok(Self { endpoint: resolved.endpoint.origin(self.endpoint.uri().clone()) })
    }

    /// As it was given.
    pub fn address(&self) -> &str {
        self.endpoint.uri().authority().map_or("", |authority| authority.as_str())
    }

    pub(super) async fn connect(&self) -> Result<ReadinessClient<Channel>, RemoteError> {
        let channel = self.endpoint.connect().await.map_err(|_| RemoteError::Unreachable)?;
        Ok(ReadinessClient::new(channel).max_decoding_message_size(MAX_REPLY_BYTES))
    }

    /// The verdict now.
    pub async fn check(&self, subject: Subject) -> Result<Verdict, RemoteError> {
        Ok(self.connect().await?.check(v1::CheckRequest::from(subject)).await?.into_inner().verdict.into())
    }

    /// Why. A subject with an empty contract stands for every loaded one.
    pub async fn explain(&self, subject: Subject) -> Result<Vec<Explanation>, RemoteError> {
        let reply = self.connect().await?.explain(v1::ExplainRequest::from(subject)).await?;
        Ok(reply.into_inner().explanations.into_iter().map(Into::into).collect())
    }
}
