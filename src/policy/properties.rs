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
    let end = select(&["", "", " 2>&1", " >/dev/null"][..]);
    let command = (prop::collection::vec(argument, 0..3), end)
        .prop_map(|(words, end)| format!("good one{}{end}", words.concat()));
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

/// Bash runs with an empty PATH in a temporary folder, so a wrongly allowed line can't start any program.
#[test]
fn what_is_allowed_runs_nothing_else_in_bash() {
    let (project, allowed) = (Project::with(RULES), std::cell::Cell::new(0));
    let words = [" ", " ", " ", "good one", " good one ", "other", "a"];
    let quoting = ["\n", "\\", "\\\n", "'", "\"", "''"];
    let operators = [";", "&", "&&", "|", "#", "(", ")", "{", "}", "$", "`", "=", "!"];
    let redirections = ["<", ">", "2>&1", ">/dev/null"];
    let unusual = ["\t", "\r", "\u{a0}", "\u{b}", "한", "[", "]", ",", "-", "1"];
    let piece = select([&words[..], &quoting, &operators, &redirections, &unusual].concat());
    let outcome = runner(6000).run(&prop::collection::vec(piece, 1..8), |pieces| {
        let line = format!("good one{}", pieces.concat());
        if project.judge(&shell(&line)).action != Action::Allow {
            return Ok(());
        }
        allowed.set(allowed.get() + 1);
        let folder = tempfile::tempdir().unwrap();
        let script = "good() { [ \"$1\" = one ] || echo \"good $1\" >&9; }; exec 9>&1; PATH=/none; eval \"$0\"; wait";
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
