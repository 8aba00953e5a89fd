//! Asking the daemon whether a host may be reached. Each question has a connection of its own, which is closed once
//! the client that wanted the host has given up.

use std::io;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::platform;

const ASK_AGAIN_AFTER: Duration = Duration::from_millis(200);

/// One line of JSON. After an upgrade it comes from another release, so a field may be added only with a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostQuestion {
    pub session: String,
    pub job: Option<String>,
    /// The host that a client wants, or the private addresses at which it was found. Any one of them will do.
    pub hosts: Vec<String>,
    pub port: u16,
}

/// The one of the hosts that may be reached, or what to tell the client.
pub type HostAnswer = Result<String, String>;

impl HostQuestion {
    /// Waits for as long as a person takes to answer, or a daemon to come back.
    pub(super) async fn ask(&self, daemon: &Path) -> HostAnswer {
        loop {
            match self.ask_once(daemon).await {
                Ok(answer) => return answer,
                Err(_) => tokio::time::sleep(ASK_AGAIN_AFTER).await,
            }
        }
    }

    async fn ask_once(&self, daemon: &Path) -> io::Result<HostAnswer> {
        let (mut socket, mut answer) = (platform::connect(daemon).await?, Vec::new());
        socket.write_all((serde_json::to_string(self)? + "\n").as_bytes()).await?;
        socket.read_to_end(&mut answer).await?;
        Ok(serde_json::from_slice(&answer)?)
    }
}
