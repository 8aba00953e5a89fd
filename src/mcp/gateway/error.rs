//! Why a request got no result.

use rmcp::{ErrorData, ServiceError};
use tokio::time::timeout;

use super::connection::Link;
use super::process::LAST_WORDS;
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::mcp::remote::{self, Trouble};

#[derive(Clone)]
pub enum Setback {
    /// An error of the protocol, as the client is to get it.
    Answered(ErrorData),
    Failed(Trouble),
}

impl Setback {
    pub fn into_error(self, server: &str) -> ErrorData {
        match self {
            Self::Answered(error) => error,
            Self::Failed(trouble) => {
                ErrorData::internal_error(format!("The MCP server {server:?} failed: {}", trouble.fault), None)
            }
        }
    }
}

impl From<ErrorData> for Setback {
    fn from(error: ErrorData) -> Self {
        Self::Answered(error)
    }
}

impl From<Fault> for Setback {
    fn from(fault: Fault) -> Self {
        Self::Failed(Trouble { fault, needs_sign_in: false })
    }
}

impl Link {
    /// The server's own error passes through. Any other is ours to explain.
    pub(super) async fn explain(&self, error: ServiceError) -> Setback {
        let name = &self.board.server.name;
        let explained =
            remote::explain(name, &self.epoch.settings, &error).filter(|_| self.epoch.settings.url.is_some());
        let (mut fault, needs_sign_in) = match (error, explained) {
            (ServiceError::McpError(ErrorData { code, message, data }), _) => {
                let data = data.map(|data| self.mask.value(&data).unwrap_or(data));
                return Setback::Answered(ErrorData::new(code, self.mask.text(&message), data));
            }
            (_, Some(trouble)) => (trouble.fault, trouble.needs_sign_in),
            (ServiceError::TransportClosed | ServiceError::TransportSend(_), _) => {
                let ending = timeout(LAST_WORDS * 4, self.ending.wait()).await.cloned().unwrap_or_default();
                (Fault::new(format!("it ended before it answered{ending}"), "It starts again at the next call."), false)
            }
            (error, _) => (
                Fault::new(
                    clip(&self.mask.text(&error.to_string()), 500),
                    format!("Run `longleash mcp check {name}`."),
                ),
                false,
            ),
        };
        // The next call then reads its secrets anew.
        if needs_sign_in || !self.board.is_busy() {
            self.ended.cancel();
        }
        fault.detail = self.mask.text(&fault.detail);
        Setback::Failed(Trouble { fault, needs_sign_in })
    }
}
