//! The long leash, tried from inside its fence against files and servers that each test has made.

mod agents;
mod leash;
mod mcp;
mod network;
mod repository;
mod shipping;
mod walls;
