//! One readygate server: how to connect to it, and how to ask it once.

use std::{
    error::Error,
    future::ready,
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use http::{Uri, uri::Authority};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::{net::TcpStream, sync::Mutex, task::spawn_blocking, time::timeout};
use tokio_rustls::TlsConnector;
use tokio_util::either::Either;
use tonic::{
    Request,
    metadata::{AsciiMetadataValue, MetadataMap},
    transport::{Channel, Endpoint},
};

use super::{
    credentials::{Credentials, LoadedCredentials},
    error::GateError,
    message::for_target,
};
use crate::{
    model::verdict::{Explanation, FindingKind, Subject, Verdict},
    wire::v1::{self, readiness_client::ReadinessClient},
};

const CONNECT_DEADLINE: Duration = Duration::from_secs(2);
/// A server that has just started holds its answer until the first observation ends.
pub(super) const REPLY_DEADLINE: Duration = Duration::from_secs(10);
/// An explanation of many contracts can pass tonic's 4 MiB.
const MAX_REPLY_BYTES: usize = 64 << 20;

/// A readygate server.
#[derive(Debug, Clone)]
pub struct Remote {
    authority: Authority,
    /// What its certificate must be for.
    name: ServerName<'static>,
    /// One of the addresses of its name. With none, any will do.
    resolved: Option<SocketAddr>,
    credentials: Arc<Mutex<Credentials>>,
}

/// Why a server gave no verdict.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    /// It could not be reached, or would not answer this caller now. Trying again may help.
    #[error("{}", .0.remedy())]
    NoAnswer(FindingKind),
    /// It refused the request itself.
    #[error("{0}")]
    Refused(String),
}

impl RemoteError {
    pub(super) const UNREACHABLE: Self = Self::NoAnswer(FindingKind::ServerUnreachable);

    /// Under TLS 1.3, a refused client certificate is heard of only after the handshake.
    fn of_transport(error: &(dyn Error + 'static)) -> Self {
        let is_tls = |cause: &(dyn Error + 'static)| {
            cause.downcast_ref().and_then(io::Error::get_ref).is_some_and(|inner| inner.is::<rustls::Error>())
        };
        if std::iter::successors(Some(error), |error| (*error).source()).any(is_tls) {
            Self::NoAnswer(FindingKind::ServerTlsFailed)
        } else {
            Self::UNREACHABLE
        }
    }
}

impl From<tonic::Status> for RemoteError {
    fn from(status: tonic::Status) -> Self {
        match status.code() {
            tonic::Code::InvalidArgument => Self::Refused(status.message().to_owned()),
            tonic::Code::Unimplemented => Self::Refused("that is not a readygate server".to_owned()),
            tonic::Code::Unauthenticated => Self::NoAnswer(FindingKind::CredentialsRefused),
            tonic::Code::ResourceExhausted => Self::NoAnswer(FindingKind::ServerFull),
            _ => Self::of_transport(&status),
        }
    }
}

pub(super) struct Connection {
    pub(super) client: ReadinessClient<Channel>,
    authorization: Option<AsciiMetadataValue>,
}

impl Connection {
    pub(super) fn request<T: From<Subject>>(&self, subject: Subject, mut metadata: MetadataMap) -> Request<T> {
        if let Some(authorization) = &self.authorization {
            metadata.insert("authorization", authorization.clone());
        }
        Request::from_parts(metadata, Default::default(), subject.into())
    }
}

impl Remote {
    /// The server at `HOST:PORT`. The credentials' files are read now too, so that a mistake does not pass for an outage.
    pub fn new(address: &str, credentials: &Credentials) -> Result<Self, GateError> {
        let address = address.trim().trim_end_matches('/');
        let credentials =
            Credentials { tls: credentials.tls || address.starts_with("https://"), ..credentials.clone() };
        let address = address.trim_start_matches("http://").trim_start_matches("https://");
        let authority: Authority = address.parse().map_err(|_| GateError::BadAddress)?;
        if authority.port().is_none() || address.contains('@') {
            return Err(GateError::BadAddress);
        }
        let host = authority.host().trim_matches(['[', ']']);
        let name = match &credentials.server_name {
            Some(name) => ServerName::try_from(name.clone()).map_err(|_| GateError::BadServerName)?,
            None => ServerName::try_from(host.to_owned()).map_err(|_| GateError::BadAddress)?,
        };
        let is_loopback =
            host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        if credentials.token_file.is_some() && !credentials.uses_tls() && !is_loopback {
            return Err(GateError::TokenWithoutTls);
        }
        credentials.load()?;
        Ok(Self { authority, name, resolved: None, credentials: Mutex::new(credentials).into() })
    }

    /// The same server, at one of the addresses that its name resolves to.
    pub(super) fn at(&self, address: SocketAddr) -> Self {
        Self { resolved: Some(address), ..self.clone() }
    }

    /// The server's address, as the caller wrote it.
    pub fn address(&self) -> &str {
        self.authority.as_str()
    }

    pub(super) async fn connect(&self) -> Result<Connection, RemoteError> {
        let connect = async {
            // Only one try reads the files at a time, so that a hung mount costs one thread and not one for each.
            let credentials = self.credentials.clone().lock_owned().await;
            let loaded = spawn_blocking(move || credentials.load()).await.ok().and_then(Result::ok);
            let loaded = loaded.ok_or(RemoteError::NoAnswer(FindingKind::CredentialsUnreadable))?;
            self.connect_with(loaded).await.map_err(|error| RemoteError::of_transport(&*error))
        };
        timeout(CONNECT_DEADLINE, connect).await.unwrap_or(Err(RemoteError::UNREACHABLE))
    }

    async fn connect_with(
        &self,
        LoadedCredentials { tls, authorization }: LoadedCredentials,
    ) -> Result<Connection, tower::BoxError> {
        let socket = match self.resolved {
            Some(address) => TcpStream::connect(address).await?,
            None => TcpStream::connect(self.address()).await?,
        };
        socket.set_nodelay(true)?;
        let uri = |scheme| Uri::builder().scheme(scheme).authority(self.authority.clone()).path_and_query("/").build();
        // tonic would start TLS again for an endpoint that said `https`.
        let endpoint = Endpoint::from(uri("http")?).origin(uri(if tls.is_some() { "https" } else { "http" })?);
        let mut transport = Some(TokioIo::new(match tls {
            Some(tls) => Either::Right(TlsConnector::from(Arc::new(tls)).connect(self.name.clone(), socket).await?),
            None => Either::Left(socket),
        }));
        let once = tower::service_fn(move |_| ready(transport.take().ok_or("the connection has ended")));
        let channel = endpoint.timeout(REPLY_DEADLINE).connect_with_connector(once).await?;
        let client = ReadinessClient::new(channel).max_decoding_message_size(MAX_REPLY_BYTES);
        Ok(Connection { client, authorization })
    }

    /// The verdict now.
    pub async fn check(&self, subject: Subject) -> Result<Verdict, RemoteError> {
        let mut connection = self.connect().await?;
        let request = connection.request::<v1::CheckRequest>(subject.clone(), MetadataMap::new());
        Ok(for_target(connection.client.check(request).await?.into_inner().verdict.into(), subject.target.as_deref()))
    }

    /// The explanation of the subject's verdict. A subject with an empty contract stands for every loaded one.
    pub async fn explain(&self, subject: Subject) -> Result<Vec<Explanation>, RemoteError> {
        let mut connection = self.connect().await?;
        let request = connection.request::<v1::ExplainRequest>(subject.clone(), MetadataMap::new());
        let reply = connection.client.explain(request).await?;
        let explanations = reply.into_inner().explanations.into_iter().map(Explanation::from);
        Ok(explanations
            .map(|it| Explanation { verdict: for_target(it.verdict, subject.target.as_deref()), ..it })
            .collect())
    }
}
