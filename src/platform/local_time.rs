//! This computer's time zone.

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// The zone that `TZ` names, or else the system's. It is read each time, because a laptop travels.
pub fn local_zone() -> TimeZone {
    let from_file = |path: &Path| TimeZone::tzif("local", &std::fs::read(path).ok()?).ok();
    let found = match std::env::var("TZ") {
        Ok(name) => from_file(&Path::new("/usr/share/zoneinfo").join(name.trim_start_matches(':')))
            .or_else(|| TimeZone::posix(&name).ok()),
        Err(_) => from_file(Path::new("/etc/localtime")),
    };
    found.unwrap_or(TimeZone::UTC)
}

/// The moment at which this computer's clock shows `time`.
pub fn from_local_time(time: DateTime) -> Option<Timestamp> {
    local_zone().to_timestamp(time).ok()
}

/// A time for people, such as `15:00 KST`. It has the date too, unless that is today's.
pub fn local_time(time: Timestamp) -> String {
    let zone = local_zone();
    let (then, now) = (time.to_zoned_datetime(zone.clone()), Timestamp::now().to_zoned_datetime(zone));
    then.strftime(if then.date() == now.date() { "%H:%M %Z" } else { "%F %H:%M %Z" }).to_string()
}
