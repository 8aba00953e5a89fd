//! Which hosts a rule covers, and the verdict on a connection out of a fence.

use serde_json::{Map, json};

use super::matching::Matcher;
use super::{Context, is_among};
use crate::config::{Action, Kind, Policy, REGISTRIES, Rule};
use crate::fence::{address_of, is_private};
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;

/// Whether `pattern`, the `host` of a rule, covers `host`.
pub(super) fn covers(pattern: &str, host: &str) -> bool {
    let pattern = pattern.to_ascii_lowercase();
    match (pattern.strip_prefix('*'), address_of(&pattern)) {
        _ if pattern == REGISTRIES => registry_of(host).is_some(),
        (Some(domain), _) => host.ends_with(domain),
        (None, Some(address)) => address_of(host) == Some(address),
        (None, None) => host == pattern,
    }
}

/// The hosts of the package registry that `host` belongs to, separated by spaces.
pub fn registry_of(host: &str) -> Option<&'static str> {
    include_str!("registries.txt").lines().find(|line| !line.starts_with('#') && is_among(host, line))
}

/// A connection is judged as a `fetch` of its host. There is no verdict for a private address that no rule names, as
/// neither a default nor a wildcard reaches that far.
pub fn judge(host: &str, policy: &Policy, more: &[Rule], context: &Context) -> Option<Verdict> {
    let names_it = |rule: &Rule| {
        rule.host.as_deref().is_some_and(|named| address_of(named) == address_of(host))
            && rule.kind.is_none_or(|kind| kind == Kind::Fetch)
            && Matcher::new(rule, context).is_some()
    };
    if address_of(host).is_some_and(is_private) && !policy.rules.iter().chain(more).any(names_it) {
        return None;
    }
    let input = json!({"url": format!("https://{host}/")});
    let call = ToolCall(Map::from_iter([("kind".into(), "fetch".into()), ("rawInput".into(), input)]));
    let mut verdict = super::judge(&call, policy, more, context);
    if verdict.action == Action::Ask && registry_of(host).is_some() {
        verdict.offer.iter_mut().for_each(|rule| rule.host = Some(REGISTRIES.into()));
    }
    Some(verdict)
}
