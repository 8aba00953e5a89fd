//! The plain data that the log stores and that clients receive.

pub mod event;
pub mod history;
pub mod markdown;
pub mod page;
pub mod progress;
pub mod question;
pub mod update;
pub mod verdict;
