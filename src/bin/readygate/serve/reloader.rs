//! Keeps a monitor running for each target, and passes every change of their files on to it.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Context, ensure};
use readygate::{
    contract::Overrides,
    monitor::{Contracts, Followed, Monitor, MonitorConfig, SharedHosts, Targets},
};
use tokio::sync::watch;

use super::config::Target;
use crate::{arguments::require_profiles, contracts, follow::follow, monitoring::follow_overrides};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How often a change that could not be applied is tried again.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

type Source<T> = watch::Receiver<Followed<T>>;

pub(super) struct Reloader {
    config: Source<Vec<Target>>,
    targets: Arc<Targets>,
    lease: Duration,
    shared_hosts: Arc<SharedHosts>,
    /// Targets that list the same contracts share one reading of them.
    contracts: HashMap<Vec<String>, Source<Contracts>>,
    overrides: HashMap<Option<PathBuf>, Source<Overrides>>,
    running: BTreeMap<Option<String>, Running>,
    /// Why each target is not as the file says, as last logged.
    faults: BTreeMap<Option<String>, String>,
}

/// A monitor, and what it was last given.
struct Running {
    target: Target,
    monitor: Arc<Monitor>,
    contracts: watch::Sender<Followed<Contracts>>,
    overrides: watch::Sender<Followed<Overrides>>,
}

impl Reloader {
    /// Reads every target's files. Any fault is an error here, though later one only holds back its own target.
    pub(super) fn new(config: Source<Vec<Target>>, targets: Arc<Targets>, lease: Duration) -> anyhow::Result<Self> {
        let (shared_hosts, contracts, overrides, running, faults) = Default::default();
        let mut reloader = Self { config, targets, lease, shared_hosts, contracts, overrides, running, faults };
        for target in &reloader.wanted().last_good {
            let read = reloader.files_of(target);
            match &target.name {
                Some(name) => read.with_context(|| format!("target {name}"))?,
                None => read?,
            };
        }
        Ok(reloader)
    }

    /// Starts the monitors, and then follows the files on a thread of its own.
    pub(super) fn start(mut self) -> anyhow::Result<()> {
        for target in &self.wanted().last_good {
            self.apply(target, None)?;
        }
        let follow = move || {
            loop {
                thread::sleep(if self.faults.is_empty() { POLL_INTERVAL } else { RETRY_INTERVAL });
                let has_news = self.has_news();
                if has_news || !self.faults.is_empty() {
                    self.reload(has_news);
                }
            }
        };
        thread::Builder::new().name("targets".to_owned()).spawn(follow)?;
        Ok(())
    }

    fn wanted(&self) -> Followed<Vec<Target>> {
        self.config.borrow().clone()
    }

    fn has_news(&mut self) -> bool {
        fn has_changed<T>(source: &mut Source<T>) -> bool {
            source.borrow_and_update().has_changed()
        }
        let changes = self.contracts.values_mut().map(has_changed).chain(self.overrides.values_mut().map(has_changed));
        changes.fold(has_changed(&mut self.config), |any, changed| any | changed)
    }

    /// With no news, only the targets that have a fault are tried again.
    fn reload(&mut self, has_news: bool) {
        let (Followed { last_good: wanted, fault: config_fault }, mut faults) = (self.wanted(), BTreeMap::new());
        // Removals come first, so that a target which is only renamed is never there twice.
        let unwanted = self.running.keys().filter(|name| wanted.iter().all(|target| target.name != **name));
        for name in unwanted.cloned().collect::<Vec<_>>() {
            if self.targets.remove_if_unused(&name) {
                tracing::info!(target = name, "the target is removed");
                self.running.remove(&name);
            } else {
                faults.insert(name, "the target was removed, but has subscribers".to_owned());
            }
        }
        for target in &wanted {
            let is_due = has_news || self.faults.contains_key(&target.name);
            if is_due && let Err(error) = self.apply(target, config_fault.as_ref()) {
                faults.insert(target.name.clone(), format!("{error:#}"));
            }
        }
        for (name, fault) in &faults {
            if self.faults.get(name) != Some(fault) {
                tracing::error!(target = name, fault, "the target stays as it was");
            }
            self.hold_back(name, fault);
        }
        self.faults = faults;
        let in_use = || wanted.iter().chain(self.running.values().map(|running| &running.target));
        self.contracts.retain(|names, _| in_use().any(|target| target.contracts == *names));
        self.overrides.retain(|file, _| in_use().any(|target| target.overrides == *file));
    }

    /// Has a running target's verdicts say why it is not as the file has it. An operator's waivers must still reach it.
    fn hold_back(&self, name: &Option<String>, fault: &str) {
        let Some(running) = self.running.get(name) else { return };
        running.contracts.send_modify(|contracts| contracts.fault = Some(fault.to_owned()));
        if let Some(overrides) = self.overrides.get(&running.target.overrides) {
            running.overrides.send_replace(overrides.borrow().clone());
        }
    }

    /// Starts the target's monitor, or brings it up to date. After an error, nothing of it has changed.
    fn apply(&mut self, target: &Target, config_fault: Option<&String>) -> anyhow::Result<()> {
        let (mut contracts, overrides) = self.files_of(target)?;
        contracts.fault = config_fault.cloned().or(contracts.fault);
        let running = self.running.get_mut(&target.name);
        for id in contracts.last_good.ids() {
            let is_new = running.as_ref().is_none_or(|running| !running.monitor.has_contract(&id));
            ensure!(
                !(is_new && self.targets.is_asked_for_untargeted(&id)),
                "callers ask another target for {id} without naming it, and would be refused if this one had it too"
            );
        }
        if let Some(running) = running {
            ensure!(
                running.target.max_lag.is_some() == target.max_lag.is_some(),
                "max_lag cannot come or go, since subscribers would take reading for writing. Add another target"
            );
            if (&running.target.login, running.target.max_lag) != (&target.login, target.max_lag) {
                tracing::info!(target = target.name, "the database's URL, password file or max_lag has changed");
                running.monitor.watch(target.addresses.clone(), target.max_lag);
            }
            running.contracts.send_replace(contracts);
            running.overrides.send_replace(overrides);
            running.target = target.clone();
            return Ok(());
        }
        let (contracts, overrides) = (watch::Sender::new(contracts), watch::Sender::new(overrides));
        let config = MonitorConfig {
            target: target.name.clone(),
            shared_hosts: self.shared_hosts.clone(),
            contracts: contracts.subscribe(),
            overrides: overrides.subscribe(),
            lease: self.lease,
        };
        let monitor = Arc::new(
            Monitor::start(target.addresses.clone(), target.max_lag, config).context("cannot start its monitor")?,
        );
        self.targets.add(monitor.clone());
        self.running.insert(target.name.clone(), Running { target: target.clone(), monitor, contracts, overrides });
        Ok(())
    }

    /// What the target's files hold. They are followed from now on.
    fn files_of(&mut self, target: &Target) -> anyhow::Result<(Followed<Contracts>, Followed<Overrides>)> {
        if !self.contracts.contains_key(&target.contracts) {
            let (names, listed) = (target.contracts.clone(), target.contracts.clone());
            let load = move || Ok(Contracts::new(contracts::load_all(&names)?));
            self.contracts.insert(target.contracts.clone(), follow(move || contracts::files_of(&listed), load)?);
        }
        if !self.overrides.contains_key(&target.overrides) {
            self.overrides.insert(target.overrides.clone(), follow_overrides(target.overrides.clone())?);
        }
        let Followed { last_good, fault } = self.contracts[&target.contracts].borrow().clone();
        // The last contract with some profile may be retired while its role is still listed, which is no mistake.
        if self.running.get(&target.name).is_none_or(|running| running.target.roles != target.roles) {
            require_profiles(&target.roles, last_good.iter())?;
        }
        let contracts = Followed { last_good: last_good.with_bindings(&target.roles), fault };
        Ok((contracts, self.overrides[&target.overrides].borrow().clone()))
    }
}
