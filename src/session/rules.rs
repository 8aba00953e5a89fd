//! The rules in force: judging calls by them, changing them, and telling every device of each change.

use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::announced::Announced;
use super::leash::FenceRecord;
use crate::access::SavedToken;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::fingerprint;
use crate::config::{self, Action, AgentId, Config, ConfiguredAgent, Kind, OwnFiles, Rule};
use crate::model::event::{Fact, Leash, PolicyChange};
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::policy::tools;
use crate::policy::{self, AskRule, CallView, Context, Whereabouts};
use crate::store::sessions::SessionLocation;
use crate::store::{self, MustSurvive, Store, rules};

/// The author that is logged for a change of the settings that Longleash didn't make.
const BY_HAND: &str = "config.toml";

#[derive(Clone)]
pub struct Rules {
    pub(super) config: Arc<Config>,
    pub(super) store: Store,
    own: OwnFiles,
    /// Held from an edit until it is announced, so that the announcement names the right author.
    editing: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PolicyView {
    pub defaults: Vec<KindDefault>,
    pub rules: Vec<ListedRule>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct KindDefault {
    pub kind: Kind,
    pub action: Action,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ListedRule {
    pub id: String,
    pub rule: Rule,
    /// The session that the rule lasts for. For a rule in `config.toml`, this and the session's `title` are null.
    #[schema(required)]
    pub session: Option<String>,
    #[schema(required)]
    pub title: Option<String>,
}

impl ListedRule {
    /// The id is a hash of the rule, so it stays the same when the rest of the file is edited.
    fn new(rule: Rule, session: Option<String>, title: Option<String>) -> Self {
        Self { id: fingerprint(serde_json::json!([rule, session]).to_string()), rule, session, title }
    }
}

impl Rules {
    pub fn new(config: Arc<Config>, store: Store, own: OwnFiles) -> Self {
        Self { config, store, own, editing: Arc::default() }
    }

    pub(super) fn settings(&self) -> Arc<config::Settings> {
        self.config.current()
    }

    pub(super) fn own_files(&self) -> OwnFiles {
        self.own.current()
    }

    /// Judges a request of a session's agent, which was given the gateway's `servers`. This can block for a while.
    pub fn judge(
        &self,
        session: &str,
        place: &SessionLocation,
        servers: &[SavedToken],
        is_at_desk: bool,
        call: &ToolCall,
    ) -> Verdict {
        // A session's rules can only allow, so it is safe to go on without them if they can't be read.
        let more = self.store.read_inline(|db| rules::of_session(db, session)).unwrap_or_default();
        let own = self.own.current();
        let context = Context::new(&place.agent, Path::new(&place.cwd), Path::new(place.project()), &own);
        let context = context.with_ask_rules(self.ask_rules(place, call)).with_whereabouts(self.whereabouts(place));
        let policy = &self.config.current().policy;
        let verdict = policy::judge(call, policy, &more, &context);
        match self.gate_verdict(session, place, servers, call) {
            // A terminal can show only the agent's own question, so that one is asked in place of the gateway's.
            Some(gate) if is_at_desk && gate.action == Action::Ask && !gate.code.is_warning() => {
                if verdict.action == Action::Deny || verdict.code.is_warning() { verdict } else { gate }
            }
            Some(gate) => tools::settle(verdict, &gate),
            None if place.leash == Leash::Long => {
                let view = || FenceRecord::load(place).unwrap_or_default().view();
                policy::fenced::judge(verdict, call, policy, &context, view)
            }
            None => verdict,
        }
    }

    fn whereabouts(&self, place: &SessionLocation) -> Whereabouts {
        let settings = self.config.current();
        let configured = settings.agents.get(&AgentId(place.agent.clone())).map(|ConfiguredAgent(agent)| agent);
        let agent = configured.or_else(|| config::PRESETS.get(&place.agent));
        match place.leash {
            Leash::Long => Whereabouts::Fenced,
            _ if agent.is_some_and(|it| it.fence_needs().tools_run_in.is_some()) => Whereabouts::Elsewhere,
            _ => Whereabouts::Here,
        }
    }

    /// Claude Code takes up a change to its settings at once, so we read them for each of its requests.
    fn ask_rules(&self, place: &SessionLocation, call: &ToolCall) -> Vec<AskRule> {
        if CallView(call).claude_tool().is_none() {
            return Vec::new();
        }
        let settings = self.config.current();
        let agent = settings.agents.get(&AgentId(place.agent.clone()));
        let variable = |name: &str| match agent.and_then(|ConfiguredAgent(agent)| agent.env.get(name)) {
            Some(value) => value.without_secrets(),
            None => std::env::var(name).ok(),
        };
        let home = variable("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
        let home = home.unwrap_or_else(|| format!("{}/.claude", variable("HOME").unwrap_or_default()));
        policy::read_ask_rules(Path::new(&home), &[Path::new(&place.cwd), Path::new(place.project())])
    }

    /// The verdict against a gateway call's arguments, if there is one. Relative paths start in `folder`.
    pub fn judge_arguments(&self, agent: &str, folder: &Path, project: &Path, call: &ToolCall) -> Option<Verdict> {
        let own = self.own.current();
        tools::judge_arguments(call, &self.config.current().policy, &Context::new(agent, folder, project, &own))
    }

    pub async fn view(&self) -> store::Result<PolicyView> {
        let policy = &self.config.current().policy;
        let defaults =
            Kind::value_variants().iter().map(|&kind| KindDefault { kind, action: policy.default_for(kind) });
        let saved = policy.rules.iter().map(|rule| ListedRule::new(rule.clone(), None, None));
        let passing = self.store.read(rules::of_all_sessions).await?.into_iter();
        let mut rules: Vec<_> =
            saved.chain(passing.map(|it| ListedRule::new(it.rule, Some(it.session), it.title))).collect();
        let mut seen = std::collections::HashSet::new();
        rules.retain(|rule| seen.insert(rule.id.clone()));
        Ok(PolicyView { defaults: defaults.collect(), rules })
    }

    pub async fn add(&self, rule: Rule, by: &str) -> Result<ListedRule, Refusal> {
        rule.check()
            .map_err(|problem| Code::Invalid.because(phrase!(bad_rule, "The rule is wrong: {problem}.", problem)))?;
        self.save(std::slice::from_ref(&rule), by).await?;
        Ok(ListedRule::new(rule, None, None))
    }

    pub async fn save(&self, rules: &[Rule], by: &str) -> Result<(), Refusal> {
        self.edit(by, |path| config::add_rules(path, rules)).await
    }

    pub async fn remove(&self, id: &str, by: &str) -> Result<(), Refusal> {
        let missing = || {
            Code::NotFound.because(phrase!(
                no_such_rule,
                "There is no rule {id:?}. `longleash policy list` lists them.",
                id
            ))
        };
        let ListedRule { rule, session, .. } =
            self.view().await?.rules.into_iter().find(|it| it.id == id).ok_or_else(missing)?;
        let Some(session) = session else { return self.edit(by, |path| config::remove_rule(path, &rule)).await };
        let change = PolicyChange::new(Vec::new(), vec![rule], Vec::new(), by);
        Ok(self.store.append(&session, [Fact::PolicyChanged(change)].into()).await?)
    }

    /// Tells every device how `config.toml` has changed since the last announcement.
    pub async fn announce_edits(&self) -> store::Result<()> {
        let _editing = self.editing.lock().await;
        self.announce(BY_HAND).await
    }

    /// Changes `config.toml`, and announces that as the work of `by`.
    pub(super) async fn edit(&self, by: &str, edit: impl FnOnce(&Path) -> anyhow::Result<()>) -> Result<(), Refusal> {
        let _editing = self.editing.lock().await;
        self.announce(BY_HAND).await?;
        edit(self.config.path()).map_err(|error| {
            Code::Conflict.because(phrase!(settings_not_changed, "The settings were not changed. {error}", error))
        })?;
        Ok(self.announce(by).await?)
    }

    async fn announce(&self, by: &str) -> store::Result<()> {
        let settings = self.config.current();
        let now = Announced::of(&settings);
        let (old, new) = (self.store.read_inline(rules::announced_settings)?, serde_json::to_string(&now)?);
        if old.as_ref() == Some(&new) {
            return Ok(());
        }
        // At the first start there is no device to tell.
        let old = old.and_then(|old| serde_json::from_str(&old).ok());
        let news = old.map(|old| now.news(&old, &settings, by)).unwrap_or_default();
        self.store.write(MustSurvive::Kill, move |batch| rules::announce_settings(batch, &new, news)).await
    }
}
