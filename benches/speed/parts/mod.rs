//! The measurements. docs/performance.md gives the method of each.

mod check;
mod cold_check;
mod cpu;
mod drift;
mod fan_out;
mod growth;
mod lag;
mod leases;
mod memory;
mod pgbench;
mod re_audit;
mod roles;
mod statements;
mod stop;
mod targets;
mod warnings;

use crate::bench::Bench;

type Part = (&'static str, fn(&Bench));

pub const ALL: [Part; 18] = [
    ("fan-out", fan_out::on_few_connections),
    ("fleet", fan_out::on_a_connection_each),
    ("check", check::run),
    ("stop", stop::run),
    ("drift", drift::run),
    ("cold-check", cold_check::run),
    ("re-audit", re_audit::run),
    ("roles", roles::run),
    ("warnings", warnings::run),
    ("statements", statements::run),
    ("cpu", cpu::run),
    ("targets", targets::run),
    ("lag", lag::run),
    ("pgbench", pgbench::run),
    ("growth-streams", growth::of_the_crowd),
    ("growth-schema", growth::of_the_schema),
    ("leases", leases::run),
    ("memory", memory::run),
];
