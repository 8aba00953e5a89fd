//! Revoking a device, together with the devices and tokens that it created.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Access, Caller, no_such_device};
use crate::base::daemon_log::log;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::config::Config;
use crate::store::devices::{self, Scope, TokenRestrictions};
use crate::store::{self, MustSurvive, revocations};

/// How often the settings are checked while an `mcp:NAME` token exists. Without polling, a server could be removed by
/// hand and another added under its name before the daemon next reads the file.
const SETTINGS_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Time for an editor that has emptied or moved the settings file to write it again.
const EDITOR_SAVE_DELAY: Duration = Duration::from_millis(500);

/// Which of the devices and tokens that a revoked device created stay valid.
pub enum DevicesToKeep {
    All,
    Only(Vec<String>),
}

impl Access {
    /// Revokes a device, its unused codes, and whatever it created directly or indirectly, except what `keep` names.
    pub async fn revoke(&self, id: &str, keep: DevicesToKeep) -> Result<(), Refusal> {
        let is_made_by_it = |caller: &Caller| caller.makers.iter().any(|maker| maker == id);
        if !self.has(|caller| caller.id == id) {
            return Err(no_such_device(id));
        }
        if let DevicesToKeep::Only(kept) = &keep
            && let Some(other) = kept.iter().find(|kept| !self.has(|it| it.id == **kept && is_made_by_it(it)))
        {
            let message = phrase!(
                not_made_by_device,
                "Nothing was revoked: {other:?} is not among the devices that this one made.",
                other
            );
            return Err(Code::Invalid.because(message));
        }
        let goes_too = |caller: &Caller| matches!(&keep, DevicesToKeep::Only(kept) if is_made_by_it(caller) && !kept.contains(&caller.id));
        Ok(self.revoke_all(|caller| caller.id == id || goes_too(caller)).await?)
    }

    /// A revoked widget needs a typed code for a new token. Otherwise a signed-in browser would grant one at once.
    pub fn was_widget_revoked(&self, name: &str, restrictions: &TokenRestrictions) -> bool {
        self.revocations.lock().contains(&revocations::of_widget(name, restrictions))
    }

    /// Revokes each `mcp:NAME` token whose server is gone, so that it can't access a later server of the same name.
    pub async fn revoke_for_removed_servers(&self, config: &Config) -> store::Result<()> {
        let orphans = || {
            let settings = config.current();
            move |caller: &Caller| {
                caller.restrictions.server.as_deref().is_some_and(|it| !settings.mcp.contains_key(it))
            }
        };
        if !self.has(orphans()) {
            return Ok(());
        }
        if !config.path().metadata().is_ok_and(|file| file.len() > 0) {
            sleep(EDITOR_SAVE_DELAY).await;
        }
        self.revoke_all(orphans()).await
    }

    /// Revokes the tokens of removed servers now, and from then on whenever one is removed.
    pub async fn follow_servers(self: &Arc<Self>, config: Arc<Config>) -> store::Result<()> {
        let (access, mut changes) = (self.clone(), config.changed.subscribe());
        self.revoke_for_removed_servers(&config).await?;
        tokio::spawn(async move {
            let mut is_failing = false;
            loop {
                tokio::select! {
                    _ = changes.changed() => {}
                    () = access.granted.notified() => {}
                    () = sleep(SETTINGS_POLL_INTERVAL), if access.has(|caller| caller.scope == Scope::Gateway) => {}
                }
                let failure = access.revoke_for_removed_servers(&config).await.err();
                if let Some(error) = failure.as_ref().filter(|_| !is_failing) {
                    log(format_args!("Can't revoke the tokens of a removed MCP server. {error}"));
                }
                is_failing = failure.is_some();
            }
        });
        Ok(())
    }

    /// Revokes devices that the revocations file lists but the database still has, as after restoring an old database.
    pub(super) async fn revoke_listed(&self) -> store::Result<()> {
        let listed = self.revocations.lock().clone();
        self.revoke_all(|caller| revocations::is_revoked(&listed, &caller.id, &caller.makers)).await
    }

    async fn revoke_all(&self, is_revoked: impl Fn(&Caller) -> bool) -> store::Result<()> {
        // Invalidate the tokens before writing, so that a disconnect during the write can't leave them valid.
        let ended = {
            let mut callers = self.callers.lock();
            let ended = Vec::from_iter(callers.extract_if(|_, (caller, _)| caller.is_stored() && is_revoked(caller)));
            for (_, (caller, _)) in &ended {
                if caller.scope == Scope::Widget {
                    self.revocations.lock().insert(revocations::of_widget(&caller.name, &caller.restrictions));
                }
                caller.revoked.cancel();
            }
            ended
        };
        if ended.is_empty() {
            return Ok(());
        }
        let ids = Vec::from_iter(ended.iter().map(|(_, (caller, _))| caller.id.clone()));
        let written = self.store.write(MustSurvive::PowerCut, move |batch| devices::revoke(batch, &ids)).await;
        // After a failed write the devices could return at the next start, so restore them to be revoked again.
        written.inspect_err(|_| {
            for (hash, (caller, seen)) in ended {
                self.admit(hash, Caller { revoked: CancellationToken::new(), ..caller }, seen);
            }
        })
    }
}
