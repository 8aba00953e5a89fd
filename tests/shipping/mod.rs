//! Shipping a session's work, with real repositories and a bare remote beside them.

mod committing;
mod counting;
mod crashes;
mod merging;
mod pushing;
mod questions;
mod waiting;

use serde_json::{Value, json};

use crate::testkit::*;

const PROJECT: &str = "seq 20 > a; echo b > b; printf '.env\\ndeps/\\n' > .gitignore; git add .; git commit -qm first";
const REMOTE: &str = "git init -q --bare ../remote; git remote add origin \"$HOME/remote\"; git push -qu origin main";

fn project(more: &str) -> Computer {
    let computer = Computer::with_repository(&format!("{PROJECT}\n{more}"));
    ["rm", "mkdir", "mv"].into_iter().for_each(|tool| computer.link_program(tool));
    computer
}

/// A session with a worktree, whose agent has run `script` there.
fn worked<'a>(computer: &'a Computer, script: &str) -> Session<'a> {
    let session = computer.session_apart("");
    session.change(script, &[]);
    session
}

fn hook(computer: &Computer, name: &str, script: &str) {
    computer.program(&format!("work/.git/hooks/{name}"), &format!("#!/bin/sh\n{script}\n"));
}

/// Everything of the user's that a merge must leave alone, and where the branches are.
fn checkout_state(computer: &Computer) -> String {
    computer.sh("git branch -v; git status --short --ignored; git diff; git diff --cached; git stash list")
}

fn plan(session: &Session) -> Value {
    session.computer.api().get(&session.path("/ship"))
}

fn ship(session: &Session, request: Value) -> Value {
    session.computer.api().expect(200, "POST", &session.path("/ship"), &request)
}

#[track_caller]
fn shipped(session: &Session, request: Value) -> Value {
    let shipment = ship(session, request);
    assert_eq!(shipment["failure"], Value::Null);
    shipment
}

#[track_caller]
fn refused(session: &Session, request: Value, code: &str) -> Value {
    let shipment = ship(session, request);
    assert_eq!(shipment["failure"]["code"], code, "{shipment}");
    shipment["failure"].clone()
}

fn merge() -> Value {
    json!({"action": "merge", "message": "Mend it"})
}

fn branch(session: &Session) -> String {
    text(&session.state()["worktree"]["branch"]).into()
}

fn unmerged(session: &Session) -> Value {
    let state = session.computer.api().get(&session.path("/worktree"));
    json!([state["uncommitted"], state["unmerged"]])
}
