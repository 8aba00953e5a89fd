//! Why a request to a server got no result.

use rmcp::ErrorData;

use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::Fault;
use crate::mcp::remote::RemoteError;

#[derive(Clone)]
pub enum UpstreamError {
    /// A JSON-RPC error, which goes to the client as it is.
    Protocol(ErrorData),
    /// The server didn't start, couldn't be reached, crashed or misbehaved.
    Failed(RemoteError),
}

impl UpstreamError {
    pub fn for_client(self, server: &str) -> ErrorData {
        match self {
            Self::Protocol(error) => error,
            failed => ErrorData::internal_error(failed.for_user(server).to_string(), None),
        }
    }

    pub fn for_user(&self, server: &str) -> Phrase {
        match self {
            Self::Protocol(error) => Phrase::of(&error.message),
            Self::Failed(trouble) => {
                phrase!(server_failed, "The MCP server {server:?} failed: {fault}", server, fault = trouble.fault)
            }
        }
    }
}

impl From<ErrorData> for UpstreamError {
    fn from(error: ErrorData) -> Self {
        Self::Protocol(error)
    }
}

impl From<Fault> for UpstreamError {
    fn from(fault: Fault) -> Self {
        Self::Failed(RemoteError { fault, needs_sign_in: false })
    }
}
