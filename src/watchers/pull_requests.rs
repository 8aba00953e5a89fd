//! Asks GitHub about each open pull request, less often the longer it has been unchanged. With none open, it sleeps.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use crate::base::daemon_log::log;
use crate::session::PullRequests;
use crate::store::Store;
use crate::store::pull_requests::{self, OpenPullRequest};

const SHORTEST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_mins(15);

/// The latest time that this task asked about one pull request.
struct Poll {
    at: Instant,
    /// How many polls in a row have failed.
    failures: u32,
}

pub async fn poll_while_open(pull_requests: PullRequests, store: Store) {
    let mut polls: HashMap<String, Poll> = HashMap::new();
    loop {
        let open = match store.read(pull_requests::open).await {
            Ok(open) => open,
            Err(error) => {
                log(format_args!("Can't list the open pull requests. {error}"));
                tokio::time::sleep(LONGEST_WAIT).await;
                continue;
            }
        };
        polls.retain(|session, _| open.iter().any(|it| it.session == *session));
        let due = |it: &OpenPullRequest| polls.get(&it.session).map_or_else(Instant::now, |poll| poll.next(it));
        let Some((at, next)) = open.iter().map(|it| (due(it), it)).min_by_key(|(at, _)| *at) else {
            pull_requests.changed().await;
            continue;
        };
        tokio::select! {
            () = pull_requests.changed() => continue,
            () = sleep_until(at) => {}
        }
        let failures = match pull_requests.poll(&next.session).await {
            Ok(()) => 0,
            Err(error) => {
                let failures = polls.get(&next.session).map_or(0, |poll| poll.failures);
                if failures == 0 {
                    log(format_args!("Can't follow {}. {error}", next.pull_request.url));
                }
                failures + 1
            }
        };
        polls.insert(next.session.clone(), Poll { at: Instant::now(), failures });
    }
}

impl Poll {
    fn next(&self, open: &OpenPullRequest) -> Instant {
        let unchanged = Timestamp::now().duration_since(open.changed_at).try_into().unwrap_or_default();
        self.at + wait(unchanged, open.pull_request.checks.pending > 0, self.failures)
    }
}

fn wait(unchanged: Duration, has_running_checks: bool, failures: u32) -> Duration {
    let longest = match unchanged.as_secs() / 3600 {
        0 if has_running_checks => Duration::from_secs(30),
        0 => Duration::from_mins(1),
        1..24 => Duration::from_mins(5),
        _ => LONGEST_WAIT,
    };
    (unchanged / 2).clamp(SHORTEST_WAIT, longest).saturating_mul(2u32.saturating_pow(failures)).min(LONGEST_WAIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quiet_or_unreachable_pull_request_is_asked_about_less_often() {
        for (unchanged, has_running_checks, failures, seconds) in [
            (0, true, 0, 5),
            (40, true, 0, 20),
            (600, true, 0, 30),
            (600, false, 0, 60),
            (7200, true, 0, 300),
            (90_000, false, 0, 900),
            (600, true, 2, 120),
            (0, true, 1000, 900),
        ] {
            assert_eq!(wait(Duration::from_secs(unchanged), has_running_checks, failures).as_secs(), seconds);
        }
    }
}
