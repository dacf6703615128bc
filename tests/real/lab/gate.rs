//! A running `readygate serve`, and the ways to ask it.

use std::{process::Command, time::Duration};

use serde_json::{Value, json};
use ureq::{config::ConfigBuilder, typestate::AgentScope};

use super::{Finished, PATIENCE, Running, code_of, eventually, is_unset, provided, readygate};

pub struct Gate {
    pub process: Running,
    pub grpc: String,
    pub http: String,
    /// What is asked about unless a test says otherwise.
    contract: &'static str,
}

impl Gate {
    pub fn serve(contract: &'static str, arguments: &str) -> Self {
        Self::of(contract, readygate(&format!("serve {arguments}")))
    }

    pub fn of(contract: &'static str, mut command: Command) -> Self {
        let mut process =
            Running::of(command.env("READYGATE_LISTEN", "127.0.0.1:0").env("READYGATE_HTTP_LISTEN", "127.0.0.1:0"));
        eventually("the server listens", || process.stderr().contains("listening") || !process.is_running());
        let log = process.stderr();
        // In text or in JSON.
        let field = |name| {
            let listening = log.split_once("listening").unwrap_or_else(|| panic!("{log}")).1;
            let address = listening.split_once(name).unwrap().1.trim_start_matches(['=', '"', ':']);
            address.split([' ', '"']).next().unwrap().to_owned()
        };
        Self { grpc: field("grpc"), http: field("http"), process, contract }
    }

    pub fn agent() -> ConfigBuilder<AgentScope> {
        ureq::Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(PATIENCE))
    }

    pub fn text(&self, path: &str) -> (u16, String) {
        let mut reply = Self::agent().build().new_agent().get(format!("http://{}{path}", self.http)).call().unwrap();
        (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
    }

    pub fn get(&self, path: &str) -> (u16, Value) {
        let (status, text) = self.text(path);
        (status, serde_json::from_str(&text).unwrap())
    }

    /// The value of a series, named without the prefix. One that is absent is NaN, which equals nothing.
    pub fn metric(&self, series: &str) -> f64 {
        let (metrics, start) = (self.text("/metrics").1, format!("readygate_{series} "));
        metrics.lines().find_map(|line| line.strip_prefix(&start)).map_or(f64::NAN, |value| value.parse().unwrap())
    }

    /// By `/readyz`, whose status must agree with its body.
    pub fn code_for(&self, subject: &str) -> String {
        let (status, body) = self.get(&format!("/readyz/{subject}"));
        let code = code_of(&body);
        assert_eq!(status, if code == "ready" { 200 } else { 503 });
        code
    }

    pub fn code(&self) -> String {
        self.code_for(self.contract)
    }

    #[track_caller]
    pub fn wait_for(&self, code: &str) -> Value {
        let watch = self.watch();
        watch.json_until(|reply| code_of(&reply["verdict"]) == code)["verdict"].take()
    }

    /// Waits for a finding or a warning of this kind, and gives the verdict.
    #[track_caller]
    pub fn wait_for_kind(&self, kind: &str) -> Value {
        let has = |list: &Value| list.as_array().into_iter().flatten().any(|finding| finding["kind"] == kind);
        self.watch().json_until(|reply| has(&reply["verdict"]["findings"]) || has(&reply["verdict"]["warnings"]))["verdict"].take()
    }

    #[track_caller]
    pub fn wait_for_timeline(&self, timeline: u32) {
        self.watch()
            .json_until(|reply| reply["verdict"]["ready"] == true && reply["verdict"]["epoch"]["timeline"] == timeline);
    }

    /// A `readygate` command that asks this server.
    pub fn run(&self, command: &str) -> Finished {
        Finished::of(readygate(&format!("{command} --server {}", self.grpc)))
    }

    pub fn check(&self) -> Finished {
        self.run(&format!("check --json --contract {}", self.contract))
    }

    /// grpcurl, with no `.proto` file.
    pub fn grpcurl(&self, method: &str, request: Value) -> Command {
        let mut command = Command::new(provided("READYGATE_TEST_GRPCURL"));
        command.args(["-plaintext", "-d", &request.to_string(), &self.grpc, method]).env_clear();
        command
    }

    pub fn watch(&self) -> Running {
        Running::of(self.grpcurl("readygate.v1.Readiness/Watch", json!({ "contract": self.contract })))
    }

    /// Waits for a complete observation begun at least this long from now, and says "ready" if the
    /// gate has never closed. Otherwise it says what closed it.
    pub fn outcome_after(&self, time: Duration) -> String {
        let micros = |reply: &Value, field: &str| {
            reply["lease"][field].as_str().map_or(0, |digits| digits.parse::<u128>().unwrap())
        };
        let is_late = |reply: &Value| micros(reply, "beganMicros") > micros(reply, "requestMicros") + time.as_micros();
        let verdict =
            self.watch().json_until(|reply| is_late(reply) || reply["verdict"]["ready"] == false)["verdict"].take();
        match code_of(&verdict) {
            code if code == "ready" && !is_unset(&verdict, "Verdict.closings") => {
                format!("a closing:\n{}", self.process.stderr())
            }
            code => code,
        }
    }

    #[track_caller]
    pub fn assert_never_closes_within(&self, time: Duration) {
        assert_eq!(self.outcome_after(time), "ready", "{}", self.process.stderr());
    }
}
