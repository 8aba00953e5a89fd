//! What a daemon and a host say to each other, as one JSON value on each line.
//!
//! Around an upgrade the two are of different releases. An old daemon starts new hosts until it is restarted, and a
//! new daemon attaches to old hosts. So nothing here may be renamed or removed, and a new field needs a default.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::{JobSpec, RunSpec};
use crate::platform::ProcessIdentity;
use crate::process::TraceLine;

/// The first line of a connection to a host.
#[derive(Serialize, Deserialize)]
pub enum Greeting {
    /// Starts the run. The agent is ended if no daemon is attached for the time `patience`.
    Start { spec: Box<RunSpec>, patience: Duration },
    /// Starts a job in place of an agent.
    StartJob { spec: Box<JobSpec>, patience: Duration },
    /// Takes over from any earlier daemon. The numbers are those of the last report and the last command on record.
    Attach { handled: u64, commanded: u64 },
    /// Asks for the trace, which is the one line of the answer.
    Trace,
    /// Ends the agent. The connection closes when the host has exited.
    End,
}

/// Each later line from the attached daemon. `C` is a `RunCommand`, or its JSON.
#[derive(Serialize, Deserialize)]
pub enum Order<C> {
    /// Commands are numbered from 1, and the host drops one that it has had.
    Command { number: u64, command: C },
    /// The frames up to this number are on record, so the host needn't keep them.
    Handled(u64),
}

/// Each line from a host. `R` is a `RunReport`, or its JSON.
#[derive(Serialize, Deserialize)]
pub struct Frame<R> {
    /// Frames are numbered from 1.
    pub number: u64,
    /// The number of the last command that the host has had.
    pub heard: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<R>,
    /// The agent's process, by which it can be found if its host is killed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spawned: Option<ProcessIdentity>,
    /// The run's trace, which comes with its last report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Vec<TraceLine>>,
}

pub fn line(message: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

#[cfg(test)]
pub mod tests {
    use serde::de::DeserializeOwned;
    use serde_json::Value;

    use super::*;
    use crate::agent::{RunCommand, RunReport};

    /// Each line must be read, and lose nothing when it is written again. A renamed field would take its default.
    pub fn assert_still_read<T: Serialize + DeserializeOwned>(lines: &str) {
        fn is_within(old: &Value, new: &Value) -> bool {
            match old {
                Value::Object(fields) => {
                    fields.iter().all(|(name, it)| new.get(name).is_some_and(|new| is_within(it, new)))
                }
                Value::Array(items) => items.iter().enumerate().all(|(index, it)| is_within(it, &new[index])),
                _ => old == new,
            }
        }
        for line in lines.lines() {
            let read: T = serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
            let (old, new) = (serde_json::from_str(line).unwrap(), serde_json::to_value(read).unwrap());
            assert!(is_within(&old, &new), "{old} became {new}");
        }
    }

    #[test]
    fn what_the_first_hosts_and_their_daemons_said_is_still_understood() {
        assert_still_read::<Greeting>(include_str!("../../../testkit/releases/hosts/greetings.jsonl"));
        assert_still_read::<Order<RunCommand>>(include_str!("../../../testkit/releases/hosts/orders.jsonl"));
        assert_still_read::<Frame<RunReport>>(include_str!("../../../testkit/releases/hosts/frames.jsonl"));
    }
}
