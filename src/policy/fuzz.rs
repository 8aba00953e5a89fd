//! The fuzz target for command lines: appending a command must never be allowed, and offered rules must allow the line.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::json;

use super::{Context, judge};
use crate::config::{Action, Home, Policy, Rule, Settings};
use crate::model::verdict::Why;

const RULES: &str = "policy.rules = [{ action = 'allow', command = 'good one' }, { action = 'deny', command = 'bad' }]";

static POLICY: LazyLock<Policy> =
    LazyLock::new(|| Settings::parse(RULES, Path::new("config.toml")).expect("they are valid").policy);

pub fn command_policy(data: &[u8]) {
    let (root, line) = (Path::new("/no/such/project"), String::from_utf8_lossy(data));
    let own = Home::at("/no/such/home".into()).own_files(Path::new("/no/such/longleash"));
    let verdict = |line: &str, more: &[Rule]| {
        let call = serde_json::from_value(json!({"kind": "execute", "rawInput": {"command": line}}));
        judge(&call.expect("it is an object"), &POLICY, more, &Context::new("agent", root, root, &own))
    };
    let first = verdict(&line, &[]);
    if first.action == Action::Allow {
        assert!(line.contains('g') || first.code == Why::Default, "only a read, or what a rule names, is allowed");
        for longer in [format!("other\n{line}"), format!("{line}\n\nother")] {
            assert!(verdict(&longer, &[]).action != Action::Allow, "another command is seen in {longer:?}");
        }
    }
    if !first.offer.is_empty() {
        let second = verdict(&line, &first.offer);
        assert!(second.action == Action::Allow && second.code == Why::Rule, "the offered rules allow it: {second:?}");
    }
}
