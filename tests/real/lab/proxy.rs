//! A TCP proxy that a test controls.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    runtime::Runtime,
    sync::{oneshot, watch},
};

/// What becomes of the bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Flow {
    Pass,
    /// They are dropped, both ways, and no socket closes.
    Swallow,
    /// Every connection is closed.
    Cut,
    /// The server's are passed with one text replaced by another of the same length.
    Rewrite(String, String),
    /// The server's wait until the flow changes.
    Hold,
    /// The server's gRPC messages are dropped, as if it had skipped them.
    SkipMessages,
    /// The server's gRPC messages arrive with nothing in them.
    EmptyMessages,
}

pub struct Proxy {
    pub address: String,
    flow: watch::Sender<Flow>,
    target: watch::Sender<String>,
    counts: Arc<Counts>,
    traps: Traps,
    _runtime: Runtime,
}

#[derive(Default)]
struct Counts {
    accepted: AtomicUsize,
    open: AtomicUsize,
}

/// Holds up one client just as it sends some text, until this is dropped.
pub struct Tripwire {
    reached: mpsc::Receiver<()>,
    _release: oneshot::Sender<()>,
}

impl Tripwire {
    pub fn is_reached_within(&self, time: Duration) -> bool {
        self.reached.recv_timeout(time).is_ok()
    }
}

/// The proxy's end of a tripwire.
struct Trap {
    text: &'static str,
    to_let_pass: usize,
    reached: mpsc::Sender<()>,
    released: oneshot::Receiver<()>,
}

#[derive(Clone, Default)]
struct Traps(Arc<Mutex<Option<Trap>>>);

impl Traps {
    /// The trap that these bytes spring, and where.
    fn sprung_by(&self, bytes: &[u8]) -> Option<(Trap, usize)> {
        let mut set = self.0.lock().unwrap();
        let trap = set.as_mut()?;
        let at = bytes.windows(trap.text.len()).position(|window| window == trap.text.as_bytes())?;
        if trap.to_let_pass > 0 {
            trap.to_let_pass -= 1;
            return None;
        }
        Some((set.take()?, at))
    }
}

/// In what units the server's bytes are handled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Read,
    Http2Frame,
}

const FRAME_HEADER: usize = 9;

impl Proxy {
    pub fn to(target: &str) -> Self {
        Self::start(target, Unit::Read)
    }

    pub fn to_grpc(target: &str) -> Self {
        Self::start(target, Unit::Http2Frame)
    }

    fn start(target: &str, unit: Unit) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let ((flow, flows), (target, targets)) = (watch::channel(Flow::Pass), watch::channel(target.to_owned()));
        let counts = Arc::<Counts>::default();
        let traps = Traps::default();
        let (counted, trapped) = (counts.clone(), traps.clone());
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                counted.accepted.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(relay(
                    client,
                    targets.borrow().clone(),
                    flows.clone(),
                    unit,
                    counted.clone(),
                    trapped.clone(),
                ));
            }
        });
        Self { address, flow, target, counts, traps, _runtime: runtime }
    }

    pub fn set(&self, flow: Flow) {
        self.flow.send_replace(flow);
    }

    /// Waits for a client to send this text, after `earlier` other times. It replaces any tripwire not yet reached.
    pub fn tripwire(&self, text: &'static str, earlier: usize) -> Tripwire {
        let ((tell, reached), (release, released)) = (mpsc::channel(), oneshot::channel());
        *self.traps.0.lock().unwrap() = Some(Trap { text, to_let_pass: earlier, reached: tell, released });
        Tripwire { reached, _release: release }
    }

    /// New connections go there. Old ones stay where they are.
    pub fn switch_to(&self, target: &str) {
        self.target.send_replace(target.to_owned());
    }

    /// How many connections it has ever accepted.
    pub fn accepted(&self) -> usize {
        self.counts.accepted.load(Ordering::Relaxed)
    }

    /// How many now reach the target.
    pub fn open(&self) -> usize {
        self.counts.open.load(Ordering::Relaxed)
    }

    /// Closes every connection, and takes new ones again.
    pub fn cut_once(&self) {
        self.set(Flow::Cut);
        super::eventually("the connections have closed", || self.open() == 0);
        self.set(Flow::Pass);
    }
}

async fn relay(
    client: TcpStream,
    target: String,
    mut flows: watch::Receiver<Flow>,
    unit: Unit,
    counts: Arc<Counts>,
    traps: Traps,
) {
    let Ok(server) = TcpStream::connect(target).await else { return };
    client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
    let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
    counts.open.fetch_add(1, Ordering::Relaxed);
    tokio::select! {
        biased;
        _ = pump(from_client, to_server, flows.clone(), None, traps) => {}
        _ = pump(from_server, to_client, flows.clone(), Some(unit), Traps::default()) => {}
        _ = flows.wait_for(|flow| *flow == Flow::Cut) => {}
    }
    counts.open.fetch_sub(1, Ordering::Relaxed);
}

/// `servers` is given for the bytes that come from the server.
async fn pump(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    mut flows: watch::Receiver<Flow>,
    servers: Option<Unit>,
    traps: Traps,
) -> Option<()> {
    loop {
        let mut bytes = read(&mut from, servers.unwrap_or(Unit::Read)).await.unwrap_or_default();
        let is_message = servers == Some(Unit::Http2Frame) && bytes.get(3) == Some(&0);
        let flow = flows.borrow().clone();
        match flow {
            Flow::Swallow => {
                // The rest of this conversation is garbage, so it ends when the link comes back.
                flows.wait_for(|flow| *flow != Flow::Swallow).await.ok()?;
                return None;
            }
            Flow::Hold if servers.is_some() => drop(flows.wait_for(|flow| *flow != Flow::Hold).await),
            Flow::Rewrite(old, new) if servers.is_some() => {
                if let Some(at) = bytes.windows(old.len()).position(|window| window == old.as_bytes()) {
                    bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
                }
            }
            Flow::SkipMessages if is_message => continue,
            // A frame of five bytes: gRPC's prefix, for a message of none.
            Flow::EmptyMessages if is_message => bytes = [&[0, 0, 5], &bytes[3..FRAME_HEADER], &[0; 5]].concat(),
            _ => {}
        }
        if bytes.is_empty() {
            return None;
        }
        if let Some((trap, at)) = traps.sprung_by(&bytes) {
            to.write_all(bytes.drain(..at).as_slice()).await.ok()?;
            let _ = trap.reached.send(());
            let _ = trap.released.await;
        }
        to.write_all(&bytes).await.ok()?;
    }
}

async fn read(from: &mut OwnedReadHalf, unit: Unit) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(65_536);
    if unit == Unit::Read {
        from.read_buf(&mut bytes).await?;
    } else {
        bytes.resize(FRAME_HEADER, 0);
        from.read_exact(&mut bytes).await?;
        bytes.resize(FRAME_HEADER + u32::from_be_bytes([0, bytes[0], bytes[1], bytes[2]]) as usize, 0);
        from.read_exact(&mut bytes[FRAME_HEADER..]).await?;
    }
    Ok(bytes)
}
