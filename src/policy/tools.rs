//! Decides whether the gateway allows a call of an MCP tool, from the tool's name and the call's arguments.

use heck::ToSnakeCase;
use serde::{Deserialize, Serialize};

use super::mentions::Mentions;
use super::tool_name::underscored;
use super::{CallView, Context, is_among};
use crate::config::{Action, Kind, Policy, Rule, ServerSettings};
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};

const RISKY_STEMS: &str = "delet remov destroy purge erase truncate deploy redeploy undeploy payment purchase refund";
/// These must match a whole word, because harmless words such as `delegate` and `payload` begin with them.
const RISKY_WORDS: &str = "del rm rmdir unlink drop wipe pay payout buy charge transfer publish";
const READING_WORDS: &str = "get list read search find fetch retrieve describe show view count";

/// What the gateway knows about a tool besides its name.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ToolTraits {
    pub is_destructive: bool,
    /// Whether the tool's definition has changed since the user accepted it.
    pub has_changed: bool,
}

impl ToolTraits {
    fn danger(self, tool: &str) -> Option<Why> {
        match self {
            Self { has_changed: true, .. } => Some(Why::ToolChanged),
            Self { is_destructive: true, .. } => Some(Why::Destructive),
            _ => is_named_for_risk(tool).then_some(Why::RiskyName),
        }
    }

    pub fn is_risky(self, tool: &str) -> bool {
        self.danger(tool).is_some()
    }
}

/// Judges a tool by the server's `tools` rules. The strictest match wins, but `*` applies only if nothing else matches.
pub fn judge(server: &ServerSettings, tool: &str, traits: ToolTraits) -> Verdict {
    let matching = server.tools.iter().filter(|(pattern, _)| pattern.matches(tool));
    match (matching.max_by_key(|(pattern, action)| (pattern.as_str() != "*", **action)), traits.danger(tool)) {
        (Some((pattern, &action)), _) if action == Action::Deny || !traits.has_changed => {
            Verdict { action, ..Why::ToolRule.about(pattern.as_str()).into() }
        }
        (_, Some(why)) => why.alone().into(),
        (_, None) => Verdict { action: Action::Allow, ..Why::ToolDefault.alone().into() },
    }
}

/// Checks a call's arguments against the protected files and the policy's deny and ask rules. No tool rule overrides
/// this. Defaults and rules for a whole kind are ignored, because the server's `tools` says which tools may run.
pub fn judge_arguments(call: &ToolCall, policy: &Policy, context: &Context) -> Option<Verdict> {
    let restricts_arguments = |rule: &&Rule| {
        rule.action != Action::Allow && (rule.path.is_some() || rule.host.is_some() || rule.command.is_some())
    };
    let mut by_argument = Policy::default();
    by_argument.rules.extend(policy.rules.iter().filter(restricts_arguments).cloned());
    let verdict = super::judge(call, &by_argument, &[], context);
    (verdict.code != Why::Default).then(|| Verdict { offer: Vec::new(), ..verdict })
}

/// Whether the arguments name a path or a command. Judging those may walk a folder, or parse a shell line.
pub fn may_be_slow_to_judge(call: &ToolCall) -> bool {
    let Mentions { paths, command_lines, .. } = Mentions::within(call.field("rawInput"));
    !paths.is_empty() || !command_lines.is_empty()
}

/// Allows an agent's own permission request if the gateway will ask about the same call, deny it, or has a rule for it.
/// Otherwise the user would have to decide twice.
pub fn settle(own: Verdict, gate: &Verdict) -> Verdict {
    let is_routine = own.rules.is_empty() && !own.code.is_warning() && own.code != Why::AgentRule;
    let at_gate = || Verdict { action: Action::Allow, ..Why::AtGate.alone().into() };
    match gate.code {
        _ if own.action != Action::Ask => own,
        _ if gate.action != Action::Allow => at_gate(),
        Why::ToolRule | Why::Rule if is_routine => at_gate(),
        Why::FollowsDelegation if is_routine => gate.clone(),
        // The gate knows the tool's real name, which the agent may have respelled, and its rule is enough for both.
        Why::ToolDefault if is_routine => Verdict { offer: gate.offer.clone(), ..own },
        _ => own,
    }
}

/// Whether `call` is a call of this MCP tool. Only fields that a model can't write are trusted.
pub fn is_call_of(call: &ToolCall, server: &str, tool: &str) -> bool {
    let spelled = || underscored(tool);
    let gemini = &call.field("_meta")["gemini-cli"]["mcp"];
    match (CallView(call).kind(), call.title()) {
        (Kind::Other, _) if CallView(call).mcp_tool() == Some((server, tool)) => true,
        (Kind::Other, _) if !gemini.is_null() => gemini["server_name"] == server && gemini["tool_name"] == tool,
        (Kind::Other, _) if CallView(call).goose_tool() == Some(&format!("{server}__{tool}")) => true,
        // Claude's spelling of the title, and then OpenCode's.
        (Kind::Other, Some(title)) => {
            title == format!("mcp__{server}__{}", spelled()) || title == format!("{server}_{}", spelled())
        }
        _ => false,
    }
}

/// Whether a name sounds destructive. Words after a reading verb don't count until `and`, `or` or `then`:
/// `list_deployments` is harmless, and `find_and_delete` is not.
fn is_named_for_risk(tool: &str) -> bool {
    let mut reads = false;
    tool.to_snake_case().split('_').any(|word| {
        reads = is_among(word, READING_WORDS) || reads && !is_among(word, "and or then");
        !reads && (is_among(word, RISKY_WORDS) || RISKY_STEMS.split(' ').any(|stem| word.starts_with(stem)))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_is_read_word_by_word() {
        let risky = "delete_all deleteFile DELETEALL repo.remove-user create_payment pay find_and_delete s3_rm deploy";
        let harmless = "echo list_deployments github_get_payment send_payload dropdown_select delegate model_info";
        assert!(risky.split(' ').all(is_named_for_risk));
        assert!(!harmless.split(' ').any(is_named_for_risk));
    }

    #[test]
    fn the_strictest_rule_wins_and_a_star_takes_the_rest() {
        let tools = "tools = { '*' = 'deny', 'read_*' = 'allow', '*_secret' = 'ask', delete_tmp = 'allow' }";
        let server = toml::from_str(tools).unwrap();
        let (plain, changed) = (ToolTraits::default(), ToolTraits { has_changed: true, ..ToolTraits::default() });
        for (tool, traits, expected) in [
            ("read_file", plain, Action::Allow),
            ("READ_SECRET", plain, Action::Ask),
            ("delete_tmp", plain, Action::Allow),
            ("write", plain, Action::Deny),
            ("read_file", changed, Action::Ask),
            ("write", changed, Action::Deny),
        ] {
            assert_eq!(judge(&server, tool, traits).action, expected, "{tool}");
        }
    }

    #[test]
    fn a_rule_of_the_gate_does_not_answer_for_the_agents_own_ask_rule() {
        let gate = Verdict { action: Action::Allow, ..Why::ToolRule.about("read_*").into() };
        assert_eq!(settle(Why::Default.alone().into(), &gate).code, Why::AtGate);
        assert_eq!(settle(Why::AgentRule.about("mcp__files").into(), &gate).code, Why::AgentRule);
    }

    #[test]
    fn each_agents_spelling_is_known_and_no_command_passes_for_one() {
        let input = json!({"server": "my-db", "tool": "drop.all", "arguments": {}});
        let gemini = json!({"gemini-cli": {"mcp": {"server_name": "my-db", "tool_name": "drop.all"}}});
        let command = json!({"server": "my-db", "tool": "drop.all", "command": "my-db: drop.all"});
        for (call, expected) in [
            (json!({"kind": "other", "title": "mcp__my-db__drop_all"}), true),
            (json!({"kind": "other", "title": "my-db_drop_all"}), true),
            (json!({"kind": "execute", "title": "my-db: drop.all", "rawInput": input}), true),
            (json!({"kind": "other", "title": "drop.all()", "_meta": gemini}), true),
            (json!({"kind": "other", "_meta": {"goose": {"toolCall": {"toolName": "my-db__drop.all"}}}}), true),
            (json!({"kind": "execute", "title": "mcp__my-db__drop_all"}), false),
            (json!({"kind": "execute", "title": "my-db: drop.all", "rawInput": command}), false),
            (json!({"kind": "other", "title": "mcp__other__tool", "rawInput": input}), false),
        ] {
            let parsed = serde_json::from_value(call.clone()).unwrap();
            assert_eq!(is_call_of(&parsed, "my-db", "drop.all"), expected, "{call}");
        }
    }
}
