//! The usage limits of an agent's plan. ACP has no message for them, so Claude's and Codex's own are read.

use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::RunReport;
use crate::base::text::clip;
use crate::model::event::{QuotaWindow, UsageLimit};
use crate::platform::from_local_time;

const MAX_WINDOWS: usize = 16;

#[derive(Default)]
pub struct ClaudeQuota {
    windows: Vec<QuotaWindow>,
    /// The limit at which Claude Code was last refused.
    refusal: Option<UsageLimit>,
}

impl ClaudeQuota {
    /// Takes in one of Claude Code's own messages.
    pub fn learn(&mut self, message: &Value) -> Option<RunReport> {
        match message["type"].as_str()? {
            "rate_limit_event" => self.learn_limits(&message["rate_limit_info"]),
            "result" if message["is_error"] == true => {
                // Claude Code doesn't repeat an unchanged limit, so an earlier turn's refusal counts until it resets.
                let refusal = self.refusal.filter(|it| it.resets_at.is_none_or(|time| time > Timestamp::now()));
                let is_at_limit = message["api_error"] == "usage_limit_reached"
                    || message["api_error_status"] == 429
                        && self.windows.iter().any(|it| it.reached)
                        && refusal.is_some();
                is_at_limit.then(|| RunReport::OutOfQuota(refusal.unwrap_or(UsageLimit { resets_at: None })))
            }
            _ => None,
        }
    }

    /// The status is about the one limit that is nearest. Newer releases also give the usage of every window.
    fn learn_limits(&mut self, info: &Value) -> Option<RunReport> {
        let before = self.windows.clone();
        // With extra usage, which is paid for, requests go on past the limit.
        let is_refused = info["status"] == "rejected" && info["isUsingOverage"] != true;
        let nearest = info["rateLimitType"].as_str();
        let mut stated: Vec<_> =
            info["unifiedWindows"].as_object().into_iter().flatten().map(|(name, it)| (name.as_str(), it)).collect();
        stated.extend(nearest.filter(|name| info["unifiedWindows"][name].is_null()).map(|name| (name, info)));
        self.windows.iter_mut().for_each(|window| window.reached = false);
        for (name, fields) in stated {
            let window = QuotaWindow {
                name: clip(name, 100),
                used_percent: fields["utilization"].as_f64().map(|share| (share * 100.0).round() as u32),
                resets_at: time_in(fields),
                reached: is_refused && Some(name) == nearest,
            };
            match self.windows.iter().position(|known| known.name == window.name) {
                Some(index) => self.windows[index] = window,
                None if self.windows.len() < MAX_WINDOWS => self.windows.push(window),
                None => {}
            }
        }
        if is_refused {
            self.refusal = Some(UsageLimit { resets_at: time_in(info) });
        }
        (self.windows != before).then(|| RunReport::Quota(self.windows.clone()))
    }
}

fn time_in(fields: &Value) -> Option<Timestamp> {
    Timestamp::from_second(fields["resetsAt"].as_i64()?).ok()
}

/// The usage limit that Codex names in its error for a prompt, if it names one.
pub fn codex_limit(error: &Value) -> Option<UsageLimit> {
    let message = error["message"].as_str().unwrap_or_default();
    (error["codexErrorInfo"] == "usageLimitExceeded")
        .then(|| UsageLimit { resets_at: reset_in(message, Timestamp::now(), from_local_time) })
}

/// Codex gives the time only in a sentence, by the local clock: "…try again at 10:40 PM." on the same day, and otherwise
/// "…try again at Jan 4th, 2027 10:40 PM."
fn reset_in(message: &str, now: Timestamp, resolve: impl Fn(DateTime) -> Option<Timestamp>) -> Option<Timestamp> {
    let words = message.rsplit_once("ry again at ")?.1.split('.').next()?;
    let candidates = match words.split_once(", ") {
        Some((day, rest)) => {
            let day = day.trim_end_matches(char::is_alphabetic);
            vec![DateTime::strptime("%b %d %Y %I:%M %p", format!("{day} {rest}")).ok()?]
        }
        None => {
            let (today, time) = (Offset::UTC.to_datetime(now).date(), Time::strptime("%I:%M %p", words).ok()?);
            [today.yesterday().ok()?, today, today.tomorrow().ok()?].map(|day| day.to_datetime(time)).into()
        }
    };
    // The seconds are cut off, so the limit has surely reset only a minute later.
    let mut times =
        candidates.into_iter().filter_map(|time| resolve(time)?.checked_add(SignedDuration::from_mins(1)).ok());
    times.find(|time| *time > now)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_in_a_sentence_of_codex_is_read_by_the_local_clock() {
        let now = "2026-12-31T20:00:00Z".parse().unwrap();
        let read = |hours: i8, end: &str| {
            let resolve = |time| Offset::constant(hours).to_timestamp(time).ok();
            reset_in(&format!("You’ve hit your usage limit. {end}"), now, resolve).map(|time| time.to_string())
        };
        assert_eq!(read(0, "Try again at 10:40 PM.").unwrap(), "2026-12-31T22:41:00Z");
        assert_eq!(read(9, "Upgrade or try again at 7:05 AM.").unwrap(), "2026-12-31T22:06:00Z");
        assert_eq!(read(-8, "Try again at 11:00 PM.").unwrap(), "2027-01-01T07:01:00Z");
        assert_eq!(read(9, "Try again at Jan 2nd, 2027 12:30 AM.").unwrap(), "2027-01-01T15:31:00Z");
        assert_eq!([read(0, "Try again later."), read(0, "Try again at noon.")], [None, None]);
    }
}
