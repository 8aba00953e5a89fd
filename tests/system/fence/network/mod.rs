//! The ways out of a fence. Each test has a network of its own, with only loopback and a made-up internet on it.

mod approvals;
mod internet;
mod private;
mod transport;

use serde_json::Value;

use crate::testkit::{Computer, Session};

const ANY_HOST: &str = "[policy]\nfetch = \"allow\"\n";

fn rule(action: &str, host: &str) -> String {
    format!("[[policy.rules]]\nhost = \"{host}\"\naction = \"{action}\"\n")
}

/// The subjects of the approvals that went to a person, oldest first.
fn asked(session: &Session) -> Vec<Value> {
    let verdicts = session.events_of("approval_requested").into_iter().map(|event| event["verdict"].clone());
    verdicts.filter(|verdict| verdict["action"] == "ask").map(|verdict| verdict["subject"].clone()).collect()
}

/// What the fence has blocked without a question, as `kind subject`.
fn blocked(session: &Session) -> Vec<String> {
    let words = |event: &Value| ["kind", "subject"].map(|name| event[name].as_str().unwrap()).join(" ");
    session.events_of("fence_blocked").iter().map(words).collect()
}

/// Starts the daemon again with these variables.
fn restart_with(computer: &mut Computer, variables: &[(&str, &str)]) {
    computer.kill();
    let mut command = computer.command(&["serve"]);
    command.envs(variables.iter().copied());
    computer.start_as(command);
}
