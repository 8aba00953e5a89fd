//! What a client supports.

use rmcp::RoleServer;
use rmcp::model::{ClientCapabilities, ProtocolVersion};
use rmcp::service::RequestContext;

/// A client's protocol version and capabilities. The gateway claims no more than these to a server.
#[derive(Clone)]
pub struct ClientProfile {
    pub version: ProtocolVersion,
    pub capabilities: ClientCapabilities,
}

impl ClientProfile {
    pub(super) fn of(context: &RequestContext<RoleServer>) -> Self {
        let (offered, Self { version, mut capabilities }) =
            (context.client_capabilities().unwrap_or_default(), Self::default());
        // Tasks and other extensions are left out, because their methods would bypass the gate.
        (capabilities.roots, capabilities.sampling, capabilities.elicitation) =
            (offered.roots, offered.sampling, offered.elicitation);
        Self { version: context.protocol_version().unwrap_or(version), capabilities }
    }

    pub fn is_new(&self) -> bool {
        !self.version.has_initialize()
    }
}

impl Default for ClientProfile {
    fn default() -> Self {
        Self { version: ProtocolVersion::V_2025_11_25, capabilities: ClientCapabilities::default() }
    }
}
