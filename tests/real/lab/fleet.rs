//! The installed clients: one scenario driver for each, and the example replica.

use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;

use super::{Postgres, Running, eventually, provided};

const DRIVERS: [&str; 5] = ["rust/driver", "typescript/driver", "python/driver", "python/driver-asyncio", "go/driver"];

/// A program that a client's `dev install` has left.
pub fn installed(program: &str) -> Command {
    Command::new(provided("READYGATE_TEST_CLIENTS").join(program))
}

/// Every client, with the same subscription. Each method holds them all to one expectation.
pub struct Fleet {
    drivers: Vec<Driver>,
}

struct Driver {
    name: &'static str,
    process: Running,
    /// Such as "opened 1, ended, ".
    story: String,
}

impl Driver {
    /// The next answer to a command.
    fn answer(&mut self) -> Value {
        loop {
            let event = self.process.json();
            match event["event"].as_str().unwrap() {
                "opened" => self.story += &format!("opened {}, ", event["timeline"].as_u64().unwrap_or(0)),
                "ended" => self.story += "ended, ",
                _ => return event,
            }
        }
    }

    fn ask(&mut self, command: &str) -> Value {
        self.process.send(command);
        self.answer()
    }
}

fn standing(look: &Value) -> String {
    if look["open"] == true { "open".to_owned() } else { look["code"].as_str().unwrap().to_owned() }
}

impl Fleet {
    pub const SIZE: usize = DRIVERS.len();

    /// Subscribed to `shop@2` as `shop_app`, and open.
    pub fn open(servers: &[&str]) -> Self {
        let mut fleet = Self::start(servers, &[]);
        // A look can say "open" before the driver's own task has entered the activation, and a test that ended the
        // activation at that moment would never hear of it.
        for driver in &mut fleet.drivers {
            eventually(&format!("{} has opened", driver.name), || {
                standing(&driver.ask("look")) == "open" && !driver.story.is_empty()
            });
        }
        fleet
    }

    /// The same, with these variables, whether or not it opens.
    pub fn start(servers: &[&str], variables: &[(&str, String)]) -> Self {
        let start = |name| Driver {
            name,
            process: Running::of(installed(name).args(["shop@2", "shop_app"]).args(servers).envs(variables.to_vec())),
            story: String::new(),
        };
        Self { drivers: DRIVERS.map(start).into() }
    }

    /// Waits until a look is closed, with a finding of this kind.
    #[track_caller]
    pub fn wait_for_finding(&mut self, kind: &str) {
        for driver in &mut self.drivers {
            eventually(&format!("{} finds {kind}", driver.name), || {
                let look = driver.ask("look");
                look["open"] == false && look["findings"].as_array().unwrap().contains(&kind.into())
            });
        }
    }

    pub fn ask(&mut self, command: &str) -> Vec<Value> {
        self.drivers.iter_mut().map(|driver| driver.ask(command)).collect()
    }

    /// Waits until a look says "open", or this code.
    #[track_caller]
    pub fn wait_for(&mut self, expected: &str) {
        for driver in &mut self.drivers {
            eventually(&format!("{} says {expected}", driver.name), || standing(&driver.ask("look")) == expected);
        }
    }

    #[track_caller]
    pub fn assert_closed(&mut self) {
        self.drivers.iter_mut().for_each(|driver| assert_ne!(standing(&driver.ask("look")), "open", "{}", driver.name));
    }

    /// Asserts that the activations so far have been exactly these, once the last has been reported.
    #[track_caller]
    pub fn assert_story(&mut self, expected: &str) {
        let expected = format!("{expected}, ");
        for driver in &mut self.drivers {
            eventually(&format!("{} has told {expected}", driver.name), || {
                driver.ask("look");
                driver.story.len() >= expected.len()
            });
            assert_eq!(driver.story, expected, "{}", driver.name);
        }
    }

    /// Runs each client's check on a real connection. They must agree.
    pub fn accepts_connection(&mut self, server: &Postgres, role: &str, database: &str) -> bool {
        let accepts = |driver: &mut Driver| {
            let query = format!("SELECT to_json(row) FROM ({}) row", driver.ask("query")["sql"].as_str().unwrap());
            let row = server.try_sql(role, database, &query).succeeded();
            driver.ask(&format!("verify {}", row.trim()))["ok"] == true
        };
        let answers: Vec<bool> = self.drivers.iter_mut().map(accepts).collect();
        assert_eq!(answers, [answers[0]; Self::SIZE]);
        answers[0]
    }

    /// Stops the processes while `meanwhile` runs, and gives the first look of each afterwards.
    pub fn first_looks_after_freezing(&mut self, meanwhile: impl FnOnce()) -> Vec<String> {
        self.drivers.iter().for_each(|driver| driver.process.signal(Signal::STOP));
        meanwhile();
        let thaw = |driver: &mut Driver| {
            driver.process.send("look");
            driver.process.signal(Signal::CONT);
            standing(&driver.answer())
        };
        self.drivers.iter_mut().map(thaw).collect()
    }

    pub fn finish(mut self) {
        self.drivers.iter_mut().for_each(|driver| drop(driver.process.finish().succeeded()));
    }
}

/// The example replica, as `ql3_runtime`.
pub struct Replica {
    pub process: Running,
    /// The runs whose claims it has seen committed.
    pub claimed: Vec<String>,
}

impl Replica {
    pub fn start(contract: &str, servers: &[&str], database: &str) -> Self {
        let environment = [
            ("READYGATE_SERVER", servers.join(",")),
            ("READYGATE_CONTRACT", contract.to_owned()),
            ("READYGATE_ROLE", "ql3_runtime".to_owned()),
            ("DATABASE_URL", format!("postgresql://ql3_runtime@{database}/qinglong")),
        ];
        let mut replica =
            Self { process: Running::of(installed("typescript/replica").envs(environment)), claimed: Vec::new() };
        replica.until("started");
        replica
    }

    /// The next event of this kind. Only claims may come before it.
    #[track_caller]
    pub fn until(&mut self, kind: &str) -> Value {
        loop {
            let event = self.process.json();
            self.claimed.extend(event["run"].as_str().map(str::to_owned));
            if event["event"] == kind {
                return event;
            }
            assert_eq!(event["event"], "claimed", "waiting for {kind}\n{}", self.process.stderr());
        }
    }

    /// Ends it, and gives what it printed since the last event that was waited for.
    pub fn stop(&mut self) -> String {
        self.process.signal(Signal::TERM);
        self.process.finish().succeeded()
    }
}
