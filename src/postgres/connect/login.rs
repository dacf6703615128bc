//! One login, for the probe and the pool alike: read the files, look the name up, then try what `sslmode` allows.

use std::{
    fs::File,
    io,
    net::{IpAddr, ToSocketAddrs},
    sync::Arc,
    time::Duration,
};

use futures_util::TryFutureExt;
use tokio::{
    sync::Mutex,
    task::spawn_blocking,
    time::{Instant, timeout},
};
use tokio_postgres::{Config, Error, config::SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    address::Address,
    deadline::{STEP_DEADLINE, step},
    endpoint::Endpoint,
    error::{at_login, is_out_of_descriptors},
    tls::{Connector, Mode, TlsSettings, unused_connector},
};
use crate::{
    model::{ReadError, ReadErrorKind},
    secrets::SecretError,
};

/// An address that was silent, such as IPv6 that a firewall drops, must not add a deadline to every login.
const TRIED_LAST_FOR: Duration = Duration::from_secs(60);

/// What the files held at one moment.
pub(super) struct LoginSecrets {
    password: Option<Vec<u8>>,
    connector: Option<Connector>,
}

impl Address {
    /// Reads the password and the TLS files. This may block.
    pub(super) fn read_files(&self) -> Result<LoginSecrets, SecretError> {
        let connector = self.tls.as_deref().map(TlsSettings::connector).transpose()?;
        Ok(LoginSecrets { password: self.password.read()?, connector })
    }

    /// Logs in by way of `connect`, which may be called more than once.
    pub(super) async fn log_in<T, F>(&self, connect: impl Fn(Config, MakeRustlsConnect) -> F) -> Result<T, ReadError>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let address = self.clone();
        let LoginSecrets { password, connector } =
            read_aside(&self.reading_files, move || address.read_files()).await?;
        let driver = connector.as_ref().map_or_else(unused_connector, |connector| connector.driver.clone());
        let mode = self.tls.as_ref().map_or(Mode::Disable, |tls| tls.mode);

        let mut outcome = Err(ReadErrorKind::NameNotResolved.into());
        for mut config in self.destinations().await? {
            if let Some(password) = &password {
                config.password(password);
            }
            // The driver's future is very large with TLS, and each future that holds it would be too.
            let mut attempt =
                |ssl_mode| step(Box::pin(connect(config.ssl_mode(ssl_mode).clone(), driver.clone()))).map_err(at_login);
            outcome = attempt(first_try(mode)).await;
            let used_tls = connector.as_ref().is_some_and(Connector::was_used);
            if let Err(first) = &outcome
                && let Some(other_way) = second_try(mode, &first.kind, used_tls)
            {
                outcome = attempt(other_way).await.map_err(|second| more_telling(first.clone(), second));
            }
            // As in libpq, the first of a name's addresses that answers speaks for it.
            match outcome.as_ref().map_err(|error| &error.kind) {
                Err(ReadErrorKind::HostUnreachable) => {}
                Err(ReadErrorKind::HostSilent) => {
                    self.silent.lock().await.extend(config.get_hostaddrs().iter().map(|ip| (*ip, Instant::now())));
                }
                _ => break,
            }
        }
        outcome
    }

    /// The driver's settings for each of the host's addresses. The driver could look the name up, but a failure would then pass for the host's.
    async fn destinations(&self) -> Result<Vec<Config>, ReadError> {
        let (host, mut ips) = match &self.endpoint {
            Endpoint::Socket(folder) => return Ok(vec![self.config.clone().host_path(folder).clone()]),
            Endpoint::Tcp { host, ip: Some(ip) } => (host, vec![*ip]),
            Endpoint::Tcp { host, ip: None } => (host, look_up(host.clone()).await?),
        };
        self.resolved.send_replace(ips.clone());
        let mut silent = self.silent.lock().await;
        silent.retain(|(_, when)| when.elapsed() < TRIED_LAST_FOR);
        ips.sort_by_key(|ip| silent.iter().any(|(known, _)| known == ip));
        Ok(ips.into_iter().map(|ip| self.config.clone().host(host).hostaddr(ip).clone()).collect())
    }
}

fn first_try(mode: Mode) -> SslMode {
    match mode {
        Mode::Disable | Mode::Allow => SslMode::Disable,
        Mode::Prefer => SslMode::Prefer,
        Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
    }
}

/// `allow` and `prefer` try the other way after a failure that encryption could have a part in.
fn second_try(mode: Mode, failure: &ReadErrorKind, used_tls: bool) -> Option<SslMode> {
    use ReadErrorKind::*;
    match (mode, failure) {
        (_, HostUnreachable | HostSilent | HostNotAccepting | ConnectionSlotsFull | DatabaseUnknown) => None,
        (_, OutOfDescriptors) => None,
        (Mode::Allow, _) => Some(SslMode::Require),
        (Mode::Prefer, _) if used_tls || *failure == TlsFailed => Some(SslMode::Disable),
        _ => None,
    }
}

/// Picks the error to report. A second try that is merely refused says nothing new, and must not hide a password that is being rotated.
fn more_telling(first: ReadError, second: ReadError) -> ReadError {
    use ReadErrorKind::*;
    if matches!(second.kind, LoginRefused | TlsNotOffered | ConnectionLost) { first } else { second }
}

/// Reads files on another thread and under the deadline, since a read from a network mount can hang.
async fn read_aside<T: Send + 'static>(
    turns: &Arc<Mutex<()>>,
    read: impl FnOnce() -> Result<T, SecretError> + Send + 'static,
) -> Result<T, ReadError> {
    let reading = async {
        let turn = turns.clone().lock_owned().await;
        spawn_blocking(move || {
            let _turn = turn;
            read().map_err(|error| {
                unless_out_of_descriptors(ReadError::explained(ReadErrorKind::SecretUnreadable, error.to_string()))
            })
        })
        .await
    };
    match timeout(STEP_DEADLINE, reading).await {
        Ok(Ok(read)) => read,
        _ => Err(ReadError::explained(ReadErrorKind::SecretUnreadable, "the read did not finish")),
    }
}

async fn look_up(host: String) -> Result<Vec<IpAddr>, ReadError> {
    let lookup = spawn_blocking(move || match (host, 0).to_socket_addrs() {
        Ok(found) => Ok(found.map(|address| address.ip()).collect()),
        Err(_) => Err(unless_out_of_descriptors(ReadErrorKind::NameNotResolved.into())),
    });
    match timeout(STEP_DEADLINE, lookup).await {
        Ok(Ok(found)) => found,
        _ => Err(ReadError::explained(ReadErrorKind::NameNotResolved, "the lookup did not finish")),
    }
}

/// With no descriptor to spare, getaddrinfo may just say that the name is unknown, so this tries to open one more file.
fn unless_out_of_descriptors(error: ReadError) -> ReadError {
    let spare: io::Result<File> = File::open("/dev/null");
    if spare.is_err_and(|error| is_out_of_descriptors(&error)) { ReadErrorKind::OutOfDescriptors.into() } else { error }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_read_that_hangs_meets_the_deadline_and_holds_only_one_thread() {
        let (turns, (release, hung)) = (Arc::default(), std::sync::mpsc::channel::<()>());
        let mut first = Box::pin(read_aside(&turns, move || Ok(hung.recv().is_ok())));
        let mut second = Box::pin(read_aside(&turns, || Ok(true)));
        assert!((&mut first).now_or_never().is_none() && (&mut second).now_or_never().is_none());
        tokio::time::advance(STEP_DEADLINE * 2).await;
        for read in [first.await, second.await] {
            assert_eq!(read.unwrap_err().kind, ReadErrorKind::SecretUnreadable);
        }
        drop(release);
        assert_eq!(read_aside(&turns, || Ok(true)).await, Ok(true));
    }
}
