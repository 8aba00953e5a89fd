#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| longleash::fuzz::line_peer(data));
