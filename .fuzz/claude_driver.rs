#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| longleash::fuzz::claude_driver(data));
