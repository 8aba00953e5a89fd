//! The local clock, as the C library knows it.

use jiff::Timestamp;
use jiff::civil::DateTime;
use nix::libc;

/// The moment at which this computer's clock shows `time`, to the minute.
#[allow(unsafe_code)]
pub fn from_local_time(time: DateTime) -> Option<Timestamp> {
    // SAFETY: `tm` holds integers and one pointer, for all of which zero is valid.
    let mut fields: libc::tm = unsafe { std::mem::zeroed() };
    (fields.tm_year, fields.tm_mon) = (i32::from(time.year()) - 1900, i32::from(time.month()) - 1);
    (fields.tm_mday, fields.tm_hour, fields.tm_min) = (time.day().into(), time.hour().into(), time.minute().into());
    // The library is to work out whether daylight saving time applies.
    fields.tm_isdst = -1;
    // SAFETY: `mktime` is thread-safe, and keeps no pointer to its argument.
    let seconds = unsafe { libc::mktime(&raw mut fields) };
    Timestamp::from_second(seconds).ok().filter(|_| seconds != -1)
}
