//! Watches a connection until it crashes, idles or is told to end, and then cleans up the server's processes.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::maybe_done;
use rmcp::RoleClient;
use rmcp::service::RunningService;
use tokio::time::{sleep, timeout};

use super::connection::ServerConnection;
use super::process::{EXIT_GRACE, ServerProcess};
use super::router::GatewayClient;
use crate::base::phrase::Phrase;

pub struct Supervisor {
    pub connection: Arc<ServerConnection>,
    pub service: RunningService<RoleClient, GatewayClient>,
    /// `None` for a remote server.
    pub process: Option<ServerProcess>,
}

impl Supervisor {
    /// Returns once the connection and its processes are gone: true if the server crashed or its settings changed.
    pub async fn run(self, has_subscribers: impl Fn() -> bool) -> bool {
        let Self { connection, service, mut process } = self;
        let (_running, stop) = (connection.router.server.running.token(), service.cancellation_token());
        let mut closed = pin!(maybe_done(service.waiting()));
        // A child of the server may hold its stdout open, so the end of the stream is not enough to notice an exit.
        let exited = async {
            let Some(process) = &mut process else { return std::future::pending().await };
            let _ = process.child.wait().await;
            // The server's last response may still be unread.
            sleep(EXIT_GRACE).await;
        };
        let has_crashed = tokio::select! {
            () = &mut closed => true,
            () = exited => true,
            () = until_idle(&connection, has_subscribers) => false,
            () = connection.ended.cancelled() => false,
            () = connection.epoch.ended.cancelled() => false,
        };
        connection.ended.cancel();
        stop.cancel();
        let report = match &mut process {
            Some(process) if has_crashed => process.exit_report().await,
            _ => Phrase::default(),
        };
        let _ = connection.exit_report.set(report);
        let _ = timeout(EXIT_GRACE, closed).await;
        if let Some(process) = &mut process {
            // A server that exits by itself when its stdin closes gets time to clean up.
            let _ = timeout(EXIT_GRACE, process.child.wait()).await;
            process.family.end().await;
        }
        has_crashed || connection.epoch.ended.is_cancelled()
    }
}

async fn until_idle(connection: &ServerConnection, has_subscribers: impl Fn() -> bool) {
    loop {
        let limit = connection.router.server.idle_timeout();
        let left = limit.saturating_sub(connection.last_used.lock().elapsed());
        if left.is_zero() && !connection.router.is_busy() && !has_subscribers() {
            return;
        }
        sleep(if left.is_zero() { limit } else { left }).await;
    }
}
