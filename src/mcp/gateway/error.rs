//! Why a request to a server got no result.

use rmcp::ErrorData;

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
            Self::Failed(trouble) => {
                ErrorData::internal_error(format!("The MCP server {server:?} failed: {}", trouble.fault), None)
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
