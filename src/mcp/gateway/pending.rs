//! Waiting for the response to a request, from a server or from a client.

use rmcp::ServiceError;
use rmcp::service::{RequestHandle, ServiceRole};

/// Dropping this before the response has arrived sends the other side a cancellation.
pub struct PendingResponse<R: ServiceRole>(Option<RequestHandle<R>>);

impl<R: ServiceRole> PendingResponse<R> {
    pub fn new(request: RequestHandle<R>) -> Self {
        Self(Some(request))
    }

    pub async fn wait(&mut self) -> Result<R::PeerResp, ServiceError> {
        let request = self.0.as_mut().ok_or(ServiceError::TransportClosed)?;
        let response = (&mut request.rx).await;
        self.0 = None;
        response.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl<R: ServiceRole> Drop for PendingResponse<R> {
    fn drop(&mut self) {
        if let Some(request) = self.0.take() {
            tokio::spawn(request.cancel(None));
        }
    }
}
