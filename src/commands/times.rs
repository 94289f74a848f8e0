//! Times as people type and read them.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, Zoned};

use super::terminal;
use crate::clock;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// The start of the period that `text` names, in epoch milliseconds.
pub fn since(text: &str) -> Result<i64, String> {
    period(text, &Zoned::now()).map(|(start, _)| start)
}

/// The end of the period that `text` names, so that a day is included whole.
pub fn until(text: &str) -> Result<i64, String> {
    period(text, &Zoned::now()).map(|(_, end)| end)
}

/// The first and the last millisecond of the period that `text` names.
fn period(text: &str, now: &Zoned) -> Result<(i64, i64), String> {
    // Some programs take `1M` for a month, and others for a minute.
    if text.trim().strip_suffix('M').is_some_and(|number| number.parse::<u32>().is_ok()) {
        return Err("write minutes as 5m, and months as 5mo".into());
    }
    let text = text.trim().to_lowercase().replace('/', "-");
    let millis =
        |time: DateTime| Some(time.to_zoned(now.time_zone().clone()).ok()?.timestamp().as_millisecond());
    let lasting = |start: Date, span: Span| {
        Some((millis(start.into())?, millis(start.checked_add(span).ok()?.into())? - 1))
    };
    // `%Y` also takes two digits, which would put `12/01` into the first century.
    let date = |text: &str| Date::strptime("%Y-%m-%d", text).ok().filter(|date| date.year() >= 1000);
    let day = match text.as_str() {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        other => date(other),
    };
    let instant = || {
        let ago = || Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp());
        let exact = text.to_uppercase().parse::<Timestamp>().ok().or_else(ago);
        exact.map(Timestamp::as_millisecond).or_else(|| millis(text.parse().ok()?))
    };
    (day.and_then(|day| lasting(day, 1.day())))
        .or_else(|| lasting(date(&format!("{text}-01"))?, 1.month()))
        .or_else(|| instant().map(|at| (at, at)))
        .ok_or_else(|| {
            "write it as 7d, 3h, \"2 weeks ago\", yesterday, 2026-12, 2026-12-01 or \"2026-12-01 14:30\""
                .into()
        })
}

/// Relative on a terminal, and else exact.
pub fn shown(time: i64) -> String {
    if terminal::WIDTH.is_some() { ago(time) } else { local(time, "%Y-%m-%d %H:%M") }
}

pub fn ago(time: i64) -> String {
    match clock::now().saturating_sub(time) {
        0..MINUTE => "just now".into(),
        age @ MINUTE..HOUR => format!("{}m ago", age / MINUTE),
        age @ HOUR..DAY => format!("{}h ago", age / HOUR),
        age if (DAY..30 * DAY).contains(&age) => format!("{}d ago", age / DAY),
        _ => local(time, "%Y-%m-%d"),
    }
}

fn local(time: i64, format: &str) -> String {
    Timestamp::from_millisecond(time)
        .unwrap_or_default()
        .to_zoned(TimeZone::system())
        .strftime(format)
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_taken_as_people_type_it() {
        let now: Zoned = "2026-12-10T12:00+08:00[+08:00]".parse().unwrap();
        let read = |text| {
            let (start, end) = period(text, &now).ok()?;
            let show = |time| Timestamp::from_millisecond(time).unwrap().to_zoned(now.time_zone().clone());
            Some(format!("{} to {}", show(start).strftime("%m-%d %R"), show(end).strftime("%m-%d %R")))
        };
        for (text, expected) in [
            ("7d", "12-03 12:00 to 12-03 12:00"),
            ("2 Weeks ago", "11-26 12:00 to 11-26 12:00"),
            ("90m", "12-10 10:30 to 12-10 10:30"),
            ("1mo", "11-10 12:00 to 11-10 12:00"),
            ("yesterday", "12-09 00:00 to 12-09 23:59"),
            ("2026-12-01", "12-01 00:00 to 12-01 23:59"),
            ("2026/12/1", "12-01 00:00 to 12-01 23:59"),
            ("2026-11", "11-01 00:00 to 11-30 23:59"),
            ("2026-12-01 14:30", "12-01 14:30 to 12-01 14:30"),
            ("2026-12-01T00:00:00Z", "12-01 08:00 to 12-01 08:00"),
        ] {
            assert_eq!(read(text).as_deref(), Some(expected), "{text}");
        }
        assert_eq!(
            ["", "7", "soon", "2026-13-01", "2026-02-30", "99999y", "1M", "12/01", "26-12-01"].map(read),
            [const { None }; 9]
        );
    }
}
