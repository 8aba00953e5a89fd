//! The tests that need Linux, namespaces or a program of the system. Each fails if what it needs is missing.
#![allow(clippy::unwrap_used)]

mod download;
mod fence;
mod full_disk;
mod git_filters;
mod pull_requests;
mod relay;
mod systemd_session;
mod systemd_unit;
#[allow(dead_code, unused_imports, reason = "these tests use only a part of the kit")]
#[path = "../../testkit/mod.rs"]
mod testkit;
