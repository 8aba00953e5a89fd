#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| longleash::fuzz::command_policy(data));
