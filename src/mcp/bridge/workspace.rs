//! Asking an editor which folder its window has open.
//!
//! VS Code and Cursor start a user's MCP servers in the home folder, and name the open folders as MCP's roots.

#![expect(deprecated, reason = "roots are still the only way in which these editors name their folder")]

use std::path::PathBuf;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, InputRequest, InputRequiredResult, ListRootsRequest};
use serde_json::{Value, json};
use url::Url;

use super::tools::Context;

const ROOTS: &str = "roots";
const ROOTS_TIMEOUT: Duration = Duration::from_secs(10);

/// The editor's folder, in the extensions of a call's context.
#[derive(Clone)]
pub struct EditorFolder(pub PathBuf);

/// Asks the client for its first open folder. Returns `None` if it has none. A client of revision 2026-07-28 can be
/// asked only through a result, which is returned as `Err`. That client then calls again with the answer.
pub async fn of_client(
    call: &CallToolRequestParams,
    context: &Context,
) -> Result<Option<EditorFolder>, InputRequiredResult> {
    if context.client_capabilities().is_none_or(|can| can.roots.is_none()) {
        return Ok(None);
    }
    if context.protocol_version().is_none_or(|version| version.has_initialize()) {
        let answer = tokio::time::timeout(ROOTS_TIMEOUT, context.peer.list_roots()).await;
        return Ok(answer.ok().and_then(Result::ok).and_then(|answer| first_folder(&json!(answer))));
    }
    match &call.input_responses {
        Some(answers) => Ok(answers.get(ROOTS).and_then(first_folder)),
        None => {
            let question = (ROOTS.into(), InputRequest::ListRoots(ListRootsRequest::default()));
            Err(InputRequiredResult::from_input_requests([question].into()))
        }
    }
}

fn first_folder(answer: &Value) -> Option<EditorFolder> {
    let folder = |root: &Value| {
        let uri = root["uri"].as_str()?;
        let path = Url::parse(uri).ok()?.to_file_path().ok()?;
        Some(path).filter(|path: &PathBuf| path.is_dir())
    };
    answer[ROOTS].as_array()?.iter().find_map(folder).map(EditorFolder)
}
