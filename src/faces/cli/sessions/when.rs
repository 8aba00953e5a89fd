//! A time that the user types.

use anyhow::{Context, Result};
use jiff::civil::{DateTime, Time};
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::platform;

/// None means now.
#[derive(Clone, Copy)]
pub struct When(pub Option<Timestamp>);

impl std::str::FromStr for When {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "now" {
            return Ok(Self(None));
        }
        let time = parse(text, &Timestamp::now().to_zoned_datetime(platform::local_zone())).with_context(|| {
            format!("{text:?} is no time. Write one such as 15:00, 2h30m, 2027-01-31T09:00 or now.")
        })?;
        Ok(Self(Some(time)))
    }
}

/// A time of day is the next one to come, and a time with no offset is in the zone of `now`.
fn parse(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let local = |time: DateTime| Some(time.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp());
    if let Ok(time) = text.parse::<Timestamp>() {
        return Some(time);
    }
    if let Ok(time) = text.parse::<DateTime>() {
        return local(time);
    }
    if text.contains(':') && text.chars().all(|c| c == ':' || c.is_ascii_digit()) {
        let time: Time = format!("{text:0>5}").parse().ok()?;
        let day = if time > now.time() { now.date() } else { now.date().tomorrow().ok()? };
        return local(day.to_datetime(time));
    }
    let span = text.parse::<Span>().ok().filter(|span| !span.is_negative())?;
    Some(now.checked_add(span).ok()?.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_in_the_users_zone() {
        let now =
            "2027-01-31T03:00:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(jiff::tz::offset(9).to_time_zone());
        for (text, expected) in [
            ("15:00", "2027-01-31T06:00:00Z"),
            ("9:30", "2027-02-01T00:30:00Z"),
            ("2h30m", "2027-01-31T05:30:00Z"),
            ("1d", "2027-02-01T03:00:00Z"),
            ("2027-02-03 09:00", "2027-02-03T00:00:00Z"),
            ("2027-02-03T09:00:00+01:00", "2027-02-03T08:00:00Z"),
        ] {
            assert_eq!(parse(text, &now).unwrap().to_string(), expected, "{text}");
        }
        for text in ["", "15", "25:00", "-1h", "soon", "15:00+01:00"] {
            assert_eq!(parse(text, &now), None, "{text}");
        }
    }
}
