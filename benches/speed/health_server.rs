//! tonic-health as its documentation sets it up, in a process of its own.

use std::{io::stdin, net::SocketAddr, process::Command};

use tonic::transport::{Server, server::TcpIncoming};
use tonic_health::{ServingStatus, server::health_reporter};

use crate::lab::Running;

/// Makes this program the server.
pub const FLAG: &str = "--be-tonic-health";

pub struct HealthServer {
    pub process: Running,
    pub address: String,
}

impl HealthServer {
    pub fn start() -> Self {
        let process = Running::of(Command::new(std::env::current_exe().unwrap()).arg(FLAG));
        Self { address: process.line(), process }
    }

    pub fn set(&mut self, serving: bool) {
        self.process.send(&serving.to_string());
    }
}

/// Prints its address, then takes a status from each line of its input.
pub fn serve() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _context = runtime.enter();
    let (reporter, service) = health_reporter();
    // `Server::serve` sets the same option, but would not tell its port.
    let incoming = TcpIncoming::bind(SocketAddr::from(([127, 0, 0, 1], 0))).unwrap().with_nodelay(Some(true));
    println!("{}", incoming.local_addr().unwrap());
    runtime.spawn(Server::builder().add_service(service).serve_with_incoming(incoming));
    for line in stdin().lines() {
        let status = if line.unwrap().parse().unwrap() { ServingStatus::Serving } else { ServingStatus::NotServing };
        runtime.block_on(reporter.set_service_status("", status));
    }
}
