//! Times, in epoch milliseconds.

use std::time::{SystemTime, UNIX_EPOCH};

pub fn now() -> i64 {
    epoch_millis(SystemTime::now())
}

pub fn epoch_millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}
