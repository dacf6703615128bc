//! readygate from outside: real binaries, real PostgreSQL, real sockets. `scripts/test` runs these.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic is how a test fails")]

mod applications;
mod artefacts;
mod bad_input;
mod busy;
mod capture;
mod cases;
mod clients;
mod connections;
mod control_core;
mod demo;
mod deploy;
mod diff;
mod differential;
mod django;
mod encodings;
mod failover;
mod grants;
mod grpc;
mod guide;
mod harm;
mod histories;
mod install;
mod inventory;
mod inventory_fixture;
mod inventory_login;
#[allow(dead_code, reason = "shared with the drill and the soak")]
mod lab;
mod logins;
mod normaliser;
mod observer;
mod outages;
mod patroni;
mod peers;
mod released;
mod reload;
mod remedies;
mod replica;
mod rolling;
mod run;
mod rust_client;
mod service;
mod slices;
mod standbys;
mod subjects;
mod tolerances;
mod versions;
mod waivers;
mod writable;
