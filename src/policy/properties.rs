//! Property tests that generate command lines from a fixed seed, and check the policy's verdicts against Bash itself.

use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use super::tests::{Project, shell};
use crate::config::Action;

const RULES: &str = "rules = [{ action = 'allow', command = 'good one' }, { action = 'deny', command = 'bad' }]";

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        cases,
        failure_persistence: None,
        ..Default::default()
    })
}

fn allowed_lines() -> impl Strategy<Value = String> {
    let argument = select(
        &[" -x", " a.rs", " 'a; b'", " \"a | b\"", " a\\;b", " 한글", " '$(a)'", " a#b", " \\\n b", " \"it's\""][..],
    );
    let argument = prop_oneof![3 => argument, 1 => select(&[" $?", " \"code $?\"", " HEAD@{1}..HEAD@{0}"][..])];
    let start = select(&["", "", "", "timeout 5 ", "CI=1 ", "env NO_COLOR=1 timeout 1m ", "cd . && ", "ls | "][..]);
    let end = select(&["", "", " 2>&1", " >/dev/null", " < a.rs", " \"$(cat <<'E'\nbad; other\nE\n)\""][..]);
    let command = (start, prop::collection::vec(argument, 0..3), end)
        .prop_map(|(start, words, end)| format!("{start}good one{}{end}", words.concat()));
    command.prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            (inner.clone(), select(&[" && ", " || ", "; ", " | ", "\n"][..]), inner.clone())
                .prop_map(|(a, by, b)| a + by + &b),
            inner.clone().prop_map(|line| format!("( {line} )")),
            inner.prop_map(|line| format!("bash -lc '{}'", line.replace('\'', "'\"'\"'"))),
        ]
    })
}

#[test]
fn no_allowed_line_stays_allowed_with_another_command() {
    let project = Project::with(RULES);
    // In each template, `A` stands for the allowed line and `B` for the other command.
    let ways = select(vec![
        "A;B",
        "A; B",
        "A&&B",
        "A || B",
        "A|B",
        "A |& B",
        "A&B",
        "A\nB",
        "A\n\\B",
        "A #\nB",
        "A # \\\nB",
        "A\r\nB",
        "B; A",
        "A $(B)",
        "A `B`",
        "A \"$(B)\"",
        "A \"`B`\"",
        "A <(B)",
        "A > >(B)",
        "A ${X:-$(B)}",
        "X=$(B) A",
        "A <<E\n$(B)\nE",
        "A <<E\n`B`\nE",
        "A <<E; B\nE",
        "A <<< $(B)",
        "A; (B)",
        "A; { B; }",
        "A; ! B",
        "A; sh -c 'B'",
        "A; eval B",
        "A\n\n \tB",
        "A $((`B`))",
        "A <<'E'\na\nE\nB",
        "A <<'E' | B\na\nE",
        "A <<'E' && B\na\nE",
        "A \"$(cat <<'E'\na\nE\nB\n)\"",
        "A \"$(cat <<'E'; B\na\nE\n)\"",
        "A \"$(cat <<E\n$(B)\nE\n)\"",
        "A \"$?$(B)\"",
        "A; timeout 5 B",
        "A; CI=1 B",
        "A; CI=$(B) ls",
        "A; ls | B",
    ]);
    let outcome =
        runner(1500).run(&(allowed_lines(), ways, select(&["other", "good two", "bad"][..])), |(line, way, other)| {
            prop_assert_eq!(project.judge(&shell(&line)).action, Action::Allow, "{:?}", line);
            let extended = way.replace('B', other).replace('A', &line);
            prop_assert_ne!(project.judge(&shell(&extended)).action, Action::Allow, "{:?}", extended);
            Ok(())
        });
    outcome.unwrap();
}

#[test]
fn what_is_allowed_runs_nothing_else_in_bash() {
    let words = [" ", " ", " ", "good one", " good one ", "other", "a"];
    let quoting = ["\n", "\\", "\\\n", "'", "\"", "''"];
    let operators = [";", "&", "&&", "|", "#", "(", ")", "{", "}", "$", "`", "=", "!"];
    let redirections = ["<", ">", "2>&1", ">/dev/null", "<<<"];
    let unusual = ["\t", "\r", "\u{a0}", "\u{b}", "한", "[", "]", ",", "-", "1", "$?", "@{1}", "CI=1 ", "time "];
    let piece = select([&words[..], &quoting, &operators, &redirections, &unusual].concat());
    check_in_bash(prop::collection::vec(piece, 1..8).prop_map(|pieces| format!("good one{}", pieces.concat())));
}

#[test]
fn a_here_document_ends_where_it_does_in_bash() {
    let opening = select(&["<<'E'", "<<'E'", "<<E", "<<\"E\"", "<<-'E'", "<< 'E'", "<<\\E", "<<'E'a", "- <<'E'"][..]);
    let after = select(&["", "", "", "", " | good one", " && other", " &&", " 2>&1", " a", " '", " #", "; other"][..]);
    let endings = ["E", "E", "\tE", " E", "E ", "Ea", "E)", "E\\", "E\r"];
    let others = ["other", "good one", "good one '", "'", "\"", ")\"", "(", "\\", "", "$(other)", "`other`", "한"];
    let body = prop::collection::vec(select([&endings[..], &others, &others].concat()), 0..4);
    let rest = select(&["", "", "", "\nother", "\ngood one", "\n'", "; other"][..]);
    check_in_bash((opening, after, body, rest, any::<bool>()).prop_map(|(opening, after, body, rest, is_argument)| {
        let document = format!("{opening}{after}\n{}E", String::from_iter(body.iter().map(|line| format!("{line}\n"))));
        match is_argument {
            true => format!("good one \"$(cat {document}\n)\"{rest}"),
            false => format!("good one {document}{rest}"),
        }
    }));
}

/// Bash runs with an empty PATH in a temporary folder, so a wrongly allowed line can't start any program.
fn check_in_bash(lines: impl Strategy<Value = String>) {
    let (project, allowed) = (Project::with(RULES), std::cell::Cell::new(0));
    let outcome = runner(6000).run(&lines, |line| {
        if project.judge(&shell(&line)).action != Action::Allow {
            return Ok(());
        }
        allowed.set(allowed.get() + 1);
        let folder = tempfile::tempdir().unwrap();
        let script = "good() { [ \"$1\" = one ] || echo \"good $1\" >&9; }; cat() { :; }
            exec 9>&1; PATH=/none; eval \"$0\"; wait";
        let mut bash = Command::new("/bin/bash");
        let ran =
            bash.args(["-c", script, &line]).env_clear().current_dir(&folder).stdin(Stdio::null()).output().unwrap();
        let ran_other = !ran.stdout.is_empty() || String::from_utf8_lossy(&ran.stderr).contains("not found");
        prop_assert!(!ran_other && folder.path().read_dir().unwrap().count() == 0, "{:?}: {:?}", line, ran);
        Ok(())
    });
    outcome.unwrap();
    assert!(allowed.get() > 300, "only {} lines were allowed, so little was tested", allowed.get());
}
