//! Passes one connection's messages on, each request only in its turn.

use std::{io, sync::OnceLock};

use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, copy_bidirectional, split},
    net::TcpStream,
    sync::watch,
};

use super::{
    conversation::{Conversation, Outcome, Reply},
    message::{Message, leading_number, read_body, server, write_body},
    turns::{Ended, Queue},
};
use crate::postgres::{Address, open_stream};

/// The codes with which a client asks for TLS or GSSAPI, before it says anything else.
const ASKS_FOR_ENCRYPTION: [i32; 2] = [80_877_103, 80_877_104];
/// The code of a request to cancel, which comes on a connection of its own.
const CANCEL: i32 = 80_877_102;
/// The kind of authentication request that lists the mechanisms of SASL.
const SASL: i32 = 10;

struct RelayedSession {
    /// The two directions share it, and the client's waits for it to change.
    conversation: watch::Sender<Conversation>,
    backend: OnceLock<i32>,
    is_in_copy: bool,
    queue: Queue,
}

pub(super) async fn relay(mut client: TcpStream, copy: Address, queue: Queue) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut first = read_body(&mut client).await?;
    while leading_number(&first).is_some_and(|code| ASKS_FOR_ENCRYPTION.contains(&code)) {
        client.write_all(b"N").await?;
        first = read_body(&mut client).await?;
    }
    let mut server = open_stream(&copy).await?;
    write_body(&mut server, &[], &first).await?;
    if leading_number(&first) == Some(CANCEL) {
        return copy_bidirectional(&mut client, &mut server).await.map(drop);
    }

    // A session in another database takes turns too, since it can change a role.
    let is_in_copy = database_of(&first) == Some(copy.database().as_bytes());
    let session =
        RelayedSession { is_in_copy, conversation: watch::Sender::default(), backend: OnceLock::new(), queue };
    let ((from_client, to_client), (from_server, mut to_server)) = (client.into_split(), split(server));
    let requests = async {
        let _ = session.pass_requests(BufReader::new(from_client), &mut to_server).await;
        // The server finishes what it was sent, and may yet commit, so its replies are followed until it closes.
        let _ = to_server.shutdown().await;
        std::future::pending().await
    };
    let ended = tokio::select! {
        never = requests => never,
        ended = session.pass_replies(BufReader::new(from_server), to_client) => ended,
    };
    if let Some(outcome) = session.update(Conversation::cut_off) {
        session.end_turn(outcome).await;
    }
    ended
}

/// The database that a startup message asks for. After the protocol's version, it has pairs of names and values.
fn database_of(startup: &[u8]) -> Option<&[u8]> {
    let words: Vec<&[u8]> = startup.get(4..)?.split(|byte| *byte == 0).collect();
    let value = |name: &[u8]| words.chunks_exact(2).find(|pair| pair[0] == name).map(|pair| pair[1]);
    value(b"database").filter(|name| !name.is_empty()).or_else(|| value(b"user"))
}

impl RelayedSession {
    async fn pass_requests(
        &self,
        mut client: impl AsyncRead + Unpin,
        server: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<()> {
        loop {
            self.wait_for_reply().await;
            let mut message = match self.update(Conversation::next_piece) {
                Some(piece) => piece,
                None => Message::read(&mut client).await?,
            };
            // An error may have ended a COPY during the read.
            self.wait_for_reply().await;
            if self.conversation.borrow().would_begin(&message) {
                self.queue.take_turn(self.backend()).await;
            }
            self.update(|conversation| conversation.hear_client(&mut message));
            message.write(server).await?;
        }
    }

    async fn pass_replies(
        &self,
        mut server: impl AsyncRead + Unpin,
        mut client: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        loop {
            let mut message = Message::read(&mut server).await?;
            match (message.kind, leading_number(&message.body)) {
                (server::BACKEND_KEY, Some(backend)) => drop(self.backend.set(backend)),
                // The client has no TLS to bind to, and libpq gives up if it is offered that all the same.
                (server::AUTHENTICATION, Some(SASL)) => {
                    message.body = [&SASL.to_be_bytes()[..], b"SCRAM-SHA-256\0\0"].concat()
                }
                _ => {}
            }
            let Reply { is_hidden, outcome } = self.update(|conversation| conversation.hear_server(&message));
            if let Some(outcome) = outcome {
                self.end_turn(outcome).await;
                self.update(Conversation::resume);
            }
            if !is_hidden {
                // A client that has gone is no reason to stop following what the server does.
                let _ = message.write(&mut client).await;
            }
        }
    }

    /// Waits until the server may be sent more.
    async fn wait_for_reply(&self) {
        let _ = self.conversation.subscribe().wait_for(|conversation| !conversation.is_awaiting()).await;
    }

    async fn end_turn(&self, outcome: Outcome) {
        self.queue.end_turn(self.backend(), Ended { outcome, is_in_copy: self.is_in_copy }).await;
    }

    fn backend(&self) -> i32 {
        self.backend.get().copied().unwrap_or_default()
    }

    fn update<T: Default>(&self, change: impl FnOnce(&mut Conversation) -> T) -> T {
        let mut result = T::default();
        self.conversation.send_modify(|conversation| result = change(conversation));
        result
    }
}
