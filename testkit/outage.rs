//! The ways in which a daemon goes away.

use nix::sys::signal::Signal;
use serde_json::Value;

use super::{Computer, is_alive, signal, until};

impl Computer {
    /// The process ids of the hosts that the database knows of.
    pub fn hosts(&self) -> Vec<Value> {
        let read_only = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
        let db = rusqlite::Connection::open_with_flags(self.home.join("longleash.db"), read_only).unwrap();
        let mut query = db.prepare("SELECT host FROM runs WHERE host IS NOT NULL").unwrap();
        query.query_map([], |row| row.get::<_, u32>(0)).unwrap().map(|pid| pid.unwrap().into()).collect()
    }

    /// Kills the daemon and the hosts, as a power cut would. Agents are left, for the next daemon to find.
    pub fn kill_with_hosts(&mut self) {
        self.kill();
        let hosts = Vec::from_iter(self.hosts().into_iter().filter(is_alive));
        hosts.iter().for_each(|host| signal(host, Signal::SIGKILL));
        all_end(&hosts);
    }

    /// `kill -9`, and a new start.
    pub fn crash(&mut self) {
        self.kill();
        self.start(&[]);
    }
}

#[track_caller]
pub fn all_end(pids: &[Value]) {
    until("the processes to end", || (!pids.iter().any(is_alive)).then_some(()));
}
