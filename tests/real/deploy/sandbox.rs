//! Runs a deployment's command here, with its folders moved under a temporary one and its listeners on loopback.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::lab::{Running, eventually, free_port, migrate, readygate};

pub struct Sandbox {
    root: TempDir,
    /// What stands in for ports 7432 and 7433.
    pub grpc: String,
    pub http: String,
    replacements: Vec<(String, String)>,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        let [grpc, http] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        let mut sandbox = Self { root, grpc: grpc.clone(), http: http.clone(), replacements: Vec::new() };
        sandbox.replace("/etc/readygate", &sandbox.path("/etc/readygate").display().to_string());
        for ip in ["0.0.0.0", "[::]", "127.0.0.1"] {
            sandbox.replace(&format!("{ip}:7432"), &grpc);
            sandbox.replace(&format!("{ip}:7433"), &http);
        }
        sandbox
    }

    /// In every argument and variable.
    pub fn replace(&mut self, deployed: &str, here: &str) {
        self.replacements.push((deployed.to_owned(), here.to_owned()));
    }

    pub fn path(&self, deployed: &str) -> PathBuf {
        self.root.path().join(deployed.trim_start_matches('/'))
    }

    pub fn write(&self, deployed: &str, content: &str, mode: u32) {
        let file = self.path(deployed);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Fills or updates a volume as the kubelet does: each file is a link through one link that is swapped.
    pub fn project(&self, mount: &str, files: &[(String, String)], mode: u32) {
        let (folder, version) = (self.path(mount), format!("..{}", fastrand::u64(..)));
        fs::create_dir_all(folder.join(&version)).unwrap();
        for (name, content) in files {
            self.write(&format!("{mount}/{version}/{name}"), content, mode);
        }
        symlink(version, folder.join("..next")).unwrap();
        fs::rename(folder.join("..next"), folder.join("..data")).unwrap();
        for (name, _) in files.iter().filter(|(name, _)| !folder.join(name).is_symlink()) {
            symlink(Path::new("..data").join(name), folder.join(name)).unwrap();
        }
    }

    pub fn command(&self, words: &[&str], environment: &[(&str, &str)]) -> Command {
        let here = |deployed: &str| {
            let here = self.replacements.iter().fold(deployed.to_owned(), |text, (from, to)| text.replace(from, to));
            assert!(!here.contains("0.0.0.0") && !here.contains("[::]"), "{here} is beyond loopback");
            here
        };
        let mut command = match words[0] {
            "readygate" => readygate(""),
            "readygate-migrate" => migrate(""),
            other => panic!("{other} is not in the image"),
        };
        // In place of the defaults.
        command.env("READYGATE_LISTEN", &self.grpc).env("READYGATE_HTTP_LISTEN", &self.http);
        command.args(words[1..].iter().map(|word| here(word)));
        command.envs(environment.iter().map(|(name, value)| (name, here(value))));
        command
    }
}

/// Starts a server, and waits until it listens.
pub fn serve(command: Command) -> Running {
    let mut server = Running::of(command);
    eventually("the server listens", || {
        assert!(server.is_running(), "{:#?}", server.finish());
        server.stderr().contains("listening")
    });
    server
}
