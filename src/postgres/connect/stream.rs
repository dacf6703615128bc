//! A bare connection to a host, for a caller that relays another program's session.

use std::io;

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpStream, UnixStream},
};
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};

use super::{address::Address, endpoint::Endpoint, tls::Mode};

/// The length and the code of the protocol's SSLRequest.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];

/// A connection on which nothing has been said yet.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Connects, with TLS if `sslmode` requires it.
pub async fn open_stream(address: &Address) -> io::Result<Box<dyn Stream>> {
    let port = address.name.port;
    let (host, mut socket) = match &address.endpoint {
        Endpoint::Socket(folder) => {
            return Ok(Box::new(UnixStream::connect(folder.join(format!(".s.PGSQL.{port}"))).await?));
        }
        Endpoint::Tcp { host, ip: Some(ip) } => (host, TcpStream::connect((*ip, port)).await?),
        Endpoint::Tcp { host, ip: None } => (host, TcpStream::connect((host.as_str(), port)).await?),
    };
    socket.set_nodelay(true)?;
    let Some(tls) = address.tls.as_ref().filter(|tls| tls.mode >= Mode::Require) else { return Ok(Box::new(socket)) };

    socket.write_all(&SSL_REQUEST).await?;
    if socket.read_u8().await? != b'S' {
        return Err(io::Error::other("the server does not offer TLS"));
    }
    let mut driver = tls.connector().map_err(io::Error::other)?.driver;
    let handshake = MakeTlsConnect::<TcpStream>::make_tls_connect(&mut driver, host).map_err(io::Error::other)?;
    Ok(Box::new(handshake.connect(socket).await?))
}
