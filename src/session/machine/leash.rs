//! Telling an agent of its leash, and restarting it when its fence is to be another.

use super::Machine;
use crate::base::text::fingerprint;

impl Machine {
    /// Called as an agent is started in a fence. `note` describes that fence, and is sent with the next prompt.
    pub fn start_fenced(&mut self, note: String) {
        (self.fence, self.is_fence_stale) = (Some(fingerprint(&note)), false);
        self.leash_note = Some(note);
    }

    /// `note` describes the fence that the settings now ask for. A fence can't be changed while it stands.
    pub fn compare_fence(&mut self, note: &str) {
        let wanted = fingerprint(note);
        if self.fence.replace(wanted.clone()).is_some_and(|known| known != wanted) {
            (self.is_stale, self.is_fence_stale) = (true, true);
        }
    }
}
