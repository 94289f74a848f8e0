//! Any bytes as what `claude` printed.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(gangway_claude::translate_all(bytes)));
