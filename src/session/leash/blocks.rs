//! Looking through a fenced session's finished tool calls and failed jobs, and logging what the fence has blocked.

use std::path::Path;

use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::FenceRecord;
use super::symptoms::{Block, Reach};
use crate::base::limits::BLOCKED_IN_A_TURN;
use crate::config::{Kind, Settings};
use crate::model::event::{BlockedKind, Fact, Leash};
use crate::model::update::ToolCall;
use crate::model::verdict::Why;
use crate::policy::CallView;
use crate::process::Launcher;
use crate::session::fencing;
use crate::store::sessions::{self, SessionLocation};
use crate::store::{MustSurvive, Store, jobs, leashes, transcript};

/// The list is only a help, so calls that finish faster than they can be read are skipped.
static LOOKING: Semaphore = Semaphore::const_new(32);
const CALLS_IN_A_COMMIT: usize = 32;

/// `facts` have just been logged. This returns at once.
pub fn look_in_calls(store: &Store, session: &str, place: &SessionLocation, facts: &[Fact]) {
    if place.leash == Leash::Short {
        return;
    }
    let (mut finished, mut refused) = (Vec::new(), Vec::new());
    for fact in facts {
        match fact {
            Fact::Update { update } if matches!(update.field("status").as_str(), Some("completed" | "failed")) => {
                finished.extend(update.field("toolCallId").as_str().map(String::from));
            }
            Fact::ApprovalRequested { verdict, .. } if verdict.code == Why::NotWritable => {
                refused.extend(verdict.subject.clone());
            }
            _ => {}
        }
    }
    let has_news = !finished.is_empty() || !refused.is_empty();
    let Some(permit) = has_news.then(|| LOOKING.try_acquire().ok()).flatten() else { return };
    let (reader, id, place) = (store.clone(), session.to_owned(), place.clone());
    let finding = move || {
        let Some(record) = FenceRecord::load(&place) else { return Vec::new() };
        let reach = Reach { view: record.view(), ports: &record.opened.ports, cwd: Path::new(&place.cwd) };
        let whole = |call: &String| reader.read_inline(|db| transcript::call(db, &id, call)).ok().flatten();
        let calls = finished.iter().take(CALLS_IN_A_COMMIT).filter_map(whole);
        let edits = refused.iter().filter_map(|path| reach.block_of(BlockedKind::Write, path));
        edits.chain(calls.flat_map(|call| blocks_in_call(&reach, &call))).collect()
    };
    let (store, session) = (store.clone(), session.to_owned());
    tokio::spawn(async move {
        find_and_log(&store, session, finding).await;
        drop(permit);
    });
}

/// Some agents report a command as completed whatever its exit code.
fn blocks_in_call(reach: &Reach, call: &ToolCall) -> Vec<Block> {
    let (kind, has_failed) = (CallView(call).kind(), call.status() == "failed");
    if !has_failed && kind != Kind::Execute {
        return Vec::new();
    }
    let raw = call.field("rawOutput");
    let raw = [raw].into_iter().chain(raw.as_object().into_iter().flat_map(|fields| fields.values()));
    let texts = call.texts().chain([call.streamed_output()]).chain(raw.filter_map(Value::as_str));
    // A tool for reading files may fail without naming the file in its error.
    let unread = CallView(call).paths().into_iter().flatten().filter(|_| matches!(kind, Kind::Read | Kind::Search));
    let unread = unread.take(BLOCKED_IN_A_TURN).filter_map(|path| reach.block_of(BlockedKind::Read, path));
    unread.chain(reach.blocks_in(&Vec::from_iter(texts).join("\n"))).collect()
}

pub async fn look_in_job(store: &Store, launcher: &Launcher, settings: &Settings, session: &str, job: &str) {
    let Ok(Some(place)) = store.read_inline(|db| sessions::place(db, session)) else { return };
    let Ok(Some(fence)) = fencing::describe(launcher, settings, session, &place).await else { return };
    let (reader, id, job) = (store.clone(), session.to_owned(), job.to_owned());
    let finding = move || {
        let ports = fence.network.as_ref().map_or(&[][..], |network| &network.ports);
        let reach = Reach { view: fence.view(), ports, cwd: Path::new(&place.cwd) };
        let printed = reader.read_inline(|db| jobs::output(db, &id, &job, 0)).ok().flatten();
        printed.map(|printed| reach.blocks_in(&printed.output)).unwrap_or_default()
    };
    find_and_log(store, session.into(), finding).await;
}

async fn find_and_log(store: &Store, session: String, finding: impl FnOnce() -> Vec<Block> + Send + 'static) {
    let Some(blocks) = spawn_blocking(finding).await.ok().filter(|blocks| !blocks.is_empty()) else { return };
    let logging = store.write(MustSurvive::Kill, move |batch| {
        blocks.into_iter().try_for_each(|(kind, subject)| leashes::log_blocked(batch, &session, kind, subject))
    });
    let _ = logging.await;
}
