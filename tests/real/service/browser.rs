//! Headless Chromium, through WebDriver.

use std::{net::TcpStream, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::lab::{Gate, Running, eventually, free_port};

pub struct Browser {
    session: String,
    _driver: Running,
}

impl Browser {
    pub fn at(url: &str) -> Self {
        let port = free_port();
        let driver = Running::of(Command::new("chromedriver").arg(format!("--port={port}")));
        eventually("chromedriver listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1280,960",
        ];
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wishes = json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "ALL" } });
        let mut browser = Self { session: format!("http://127.0.0.1:{port}/session"), _driver: driver };
        let id = browser.post("", json!({ "capabilities": { "alwaysMatch": wishes } }))["sessionId"].take();
        browser.session += &format!("/{}", id.as_str().unwrap());
        browser.post("/url", json!({ "url": url }));
        browser
    }

    /// The value of a JavaScript expression.
    pub fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Waits until the element shows all of these.
    #[track_caller]
    pub fn wait_for(&self, selector: &str, texts: &[&str]) {
        eventually(&format!("{selector} shows {texts:?}"), || {
            let shown = self.evaluate(&format!("document.querySelector('{selector}')?.innerText"));
            texts.iter().all(|text| shown.as_str().is_some_and(|shown| shown.contains(text)))
        });
    }

    /// What the console has said.
    pub fn complaints(&self) -> Value {
        self.post("/se/log", json!({ "type": "browser" }))
    }

    /// A PNG.
    pub fn screenshot(&self) -> Vec<u8> {
        let shot = self.post("/goog/cdp/execute", json!({ "cmd": "Page.captureScreenshot", "params": {} }));
        BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap()
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let request = Gate::agent().build().new_agent().post(format!("{}{path}", self.session));
        let mut reply = request.content_type("application/json").send(body.to_string()).unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        assert_eq!(reply.status(), 200, "{text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = Gate::agent().build().new_agent().delete(&self.session).call();
    }
}
