//! What one check found, as the API gives it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::phrase::{Phrase, Wording};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// What the check found, or why it was skipped.
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    detail_wording: Option<Wording>,
    #[schema(required)]
    pub fix: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fix_wording: Option<Wording>,
}

impl Finding {
    pub fn new(detail: Phrase, fix: Option<Phrase>) -> Self {
        let (detail_wording, fix_wording) = (detail.wording(), fix.as_ref().and_then(Phrase::wording));
        Self { detail: detail.into(), detail_wording, fix: fix.map(Into::into), fix_wording }
    }

    pub fn detail(&self) -> Phrase {
        Phrase::from_parts(&self.detail, &self.detail_wording)
    }

    pub fn fix(&self) -> Option<Phrase> {
        self.fix.as_ref().map(|fix| Phrase::from_parts(fix, &self.fix_wording))
    }
}
