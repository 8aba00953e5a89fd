//! Which commands are judged as reads, with no rule that allows them.

use std::process::Command;

use super::*;

const FILES: &str =
    "a.rs b.rs package.json docs/a.md src/lib.rs src/deep/a.rs keys/tls.pem deps/x/.npmrc build/out/a.key";

impl Project {
    fn with_files(policy: &str) -> Self {
        let mut project = Self::with(policy);
        project.own = Home::at("/no/such/state".into()).own_files(Path::new("/no/such/leash"));
        FILES.split(' ').for_each(|path| project.write(path, "text\n"));
        project.write(".gitignore", ".env\n/keys\ndeps\nbuild\nvendor\n");
        project
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.root.join(path), text).unwrap();
    }

    pub(super) fn sh(&self, line: &str) -> String {
        let mut bash = Command::new("/bin/bash");
        bash.args(["-ec", line]).env_clear().envs([("PATH", std::env::var_os("PATH").unwrap())]);
        let ran = bash.current_dir(&self.root).output().unwrap();
        assert!(ran.status.success(), "{line}: {ran:?}");
        String::from_utf8(ran.stdout).unwrap().trim().into()
    }

    /// Asserts the verdict of each line. They are separated by ` ¦ ` or by new lines, for which `⏎` stands in a line.
    #[track_caller]
    pub(super) fn lines(&self, expected: &str, lines: &str) {
        let lines = lines.split(['\n', '¦']).map(|line| line.trim().replace('⏎', "\n"));
        let wrong = Vec::from_iter(lines.filter_map(|line| {
            let verdict = self.judge(&shell(&line));
            (!is_expected(&verdict, expected)).then(|| format!("{line:?}: {:?}, {}", verdict.action, verdict.message))
        }));
        assert!(wrong.is_empty(), "expected {expected} for:\n{}", wrong.join("\n"));
    }
}

/// The first commit adds a secret, the second removes it, and the third changes `a.rs`.
fn repository() -> Project {
    let project = Project::with_files("rules = [{ action = 'allow', command = 'git add' }]");
    project.sh("git init -qb main; git config user.name A; git config user.email a@example.com
        echo text > old.key; git add .; git commit -qm one; git rm -q old.key; git commit -qm two
        echo more >> a.rs; git commit -qam three; echo more >> b.rs");
    project
}

#[test]
fn a_command_that_only_reads_needs_no_rule() {
    Project::with_files("").lines(
        "allow",
        r#"ls ¦ ls -la docs ¦ pwd ¦ cat a.rs b.rs ¦ head -50 a.rs ¦ tail -n +3 a.rs ¦ wc -l *.rs src/**/*.rs
        nl -ba a.rs | sed -n '10,40p' ¦ sed -n '/^fn [a-z]/,/^}/p;$p' a.rs ¦ sed -E 's|a/b|c|g' a.rs ¦ sed -e 1d -e 5q a.rs
        sort -u -k2,2 a.rs | uniq -c | cut -d: -f1 | tr a b ¦ diff -u a.rs b.rs ¦ diff -r src src/deep ¦ diff /dev/null a.rs
        jq .scripts package.json ¦ jq -r --arg a b '.env | keys[]' package.json ¦ echo .env /etc ¦ printf '%s\n' a
        grep -n .env .gitignore ¦ grep -e /etc/passwd -e -x a.rs ¦ grep -rnA3 TODO src | head ¦ grep -c '' < a.rs
        find . -name '*.pem' -not -path './target/*' ¦ find src \( -type f -o -mtime -1 \) -print ¦ rg --files | wc -l
        cat ROOT/a.rs ¦ cat .git/HEAD ¦ cat missing 2>/dev/null || true ¦ test -f a.rs && echo yes ¦ command -v cargo
        cd src && grep -r 'a b' . | sort && cat ../a.rs ¦ bash -lc 'cd src && cat ../a.rs' ¦ cd docs; ls ¦ date +%F
        timeout 5 cat a.rs ¦ LC_ALL=C sort a.rs ¦ echo "$?" ¦ wc -l <<< text ¦ cat <<'E'⏎$(id)⏎E"#,
    );
}

#[test]
fn an_option_or_a_script_that_can_write_or_run_asks() {
    let project = Project::with_files("");
    project.lines(
        "ask",
        r#"sort -o b.rs a.rs ¦ sort -uo b.rs a.rs ¦ sort --out=b.rs a.rs ¦ sort --compress-program=sh a.rs ¦ uniq a.rs b.rs
        uniq *.rs ¦ uniq a.rs -c ¦ head a.rs -n 1 ¦ tail -f a.rs ¦ wc --files0-from=a.rs ¦ tree -Lo 1 a ¦ file -C ¦ date 0101
        sed -i s/a/b/ a.rs ¦ sed -n 'w b.rs' a.rs ¦ sed 's/a/b/w c' a.rs ¦ sed s/a/b/e a.rs ¦ sed '1r .env' a.rs ¦ sed '1e id'
        sed -n -e p -e 'w c' a.rs ¦ sed -f a.rs ¦ sed 's/[/]/p/w c/p' ¦ sed 's/[^]/]/p' ¦ sed 'p⏎w c' ¦ sed -n p -i a.rs
        jq -n env ¦ jq -n '$ENV.KEY' ¦ jq -n '"\(env)"' ¦ jq -n 'import "a" as $a; $a' ¦ jq -f a.rs ¦ jq --rawfile a b . a.rs
        find . -delete ¦ find . -exec id \; ¦ find . -fprint a ¦ find -L . ¦ find . -name a /etc ¦ find -files0-from a.rs
        rg --pre sh a ¦ rg -g=.env a ¦ LC_ALL=zh_CN.GBK sed p ¦ rg -z a src ¦ rg -L a src ¦ grep -f a.rs b.rs ¦ grep -d recurse a . ¦ grep -r --context 3 a
        printf -v PATH . ¦ printf %n PATH ¦ printf '\x25n' PATH ¦ test -v a ¦ echo {PATH}>/dev/null; ls ¦ cat a$? ¦ cat =ls
        ./ls ¦ PATH=. ls ¦ LD_PRELOAD=a ls ¦ sudo ls ¦ xargs cat ¦ 'git status' ¦ cd ¦ cd - ¦ cd missing ¦ ls | sh ¦ echo *
        cat a.rs > b.rs ¦ cat $F ¦ cat .{e,f}nv ¦ cat @{a},.env}"#,
    );
    project.write("src/-delete", "");
    project.lines("ask", "cd src && find * ¦ grep *.rs a.rs ¦ head -n *.rs");
}

#[test]
fn the_guards_hold_for_what_a_command_reads() {
    let project = Project::with_files("");
    project.lines(
        "secret",
        "cat .env ¦ cat docs/env ¦ cat docs/e* ¦ cat keys/* ¦ head build/**/*.key ¦ cat .[[:alpha:]]nv ¦ cat < .env
        grep -e a .env ¦ grep -- a .env ¦ sed -n p .env ¦ jq . .env ¦ cd docs && cat env ¦ cd docs; cat env
        cd src || cat docs/env ¦ (cd src) && cat docs/env ¦ ls | cd src && cat docs/env ¦ ls || cd src && cat docs/env
        cd src && ls & cat docs/env ¦ bash -c 'cd src' && cat docs/env ¦ ! cd src && cat docs/env",
    );
    project.lines(
        "outside",
        "cat ../x ¦ ls /etc ¦ cat ~/a ¦ ls docs/out ¦ find .. ¦ cd .. ¦ cd src && cat ../../a ¦ cat docs/new
        cd docs/src && cd .. ¦ wc < /etc/passwd ¦ grep a /proc/self/environ ¦ find . -newer /etc/passwd",
    );
    project.lines("ask", "cat .*/a ¦ cat docs/*/a ¦ echo /etc/* ¦ ls ~/*");
    project.write(".git/config", "[remote \"origin\"]\nurl = https://token@example.com/a\n");
    project.lines("secret", "cat .git/config ¦ grep -r url .git");
}

#[test]
fn a_search_asks_only_if_it_would_read_a_secret() {
    let project = Project::with_files("");
    project.lines(
        "allow",
        "rg a ¦ rg a . ¦ rg --hidden a ¦ rg -t rust a ¦ rg -g '*.rs' a ¦ rg -u a src deps ¦ rg --files -uu ¦ grep -r a docs
        grep -rn a --include='*.rs' . ¦ grep -r a --include=*.md ¦ grep a . ¦ grep -r a deps --exclude-dir=x
        grep -r --exclude='*.pem' a keys",
    );
    project.lines(
        "secret",
        "grep -r a . ¦ grep -r a ¦ grep -R a docs ¦ grep -rl a deps ¦ grep -r --exclude=b --include='*.rs' a keys
        grep -r --exclude='*.pem' --include='t*' a keys ¦ grep -r --include='*.p[e]m' a ¦ diff -r src keys ¦ diff src keys
        rg -u a ¦ rg --no-ignore-vcs a ¦ rg -uu a deps ¦ rg a keys ¦ rg -g '*' a ¦ rg -g .env a ¦ rg -e a -- keys",
    );
    project.lines("ask", "grep -r a 0</dev/null ¦ grep -r a 0>&2 ¦ grep -r a 0<<<b ¦ grep -r a 2&>/dev/null");
    project.write("src/.ignore", "!.env.local\n");
    project.write("src/.env.local", "");
    project.lines("secret", "rg a src");

    let allowing = Project::with_files(ALLOW_ALL);
    allowing.lines("secret", "grep -r a . ¦ echo .env | xargs cat");
    allowing.lines("allow", "grep .env .gitignore ¦ cat /etc/hosts");
}

#[test]
fn a_search_does_not_count_on_a_pattern_that_an_older_ripgrep_misses() {
    let project = Project::with_files("");
    project.write(".gitignore", "/keys/tls.pem\n/build/out/*.key\ncache/\n");
    project.write("src/deep/cache/a.key", "");
    project.lines("allow", "rg a ¦ rg a src ¦ rg -g '*.rs' a keys");
    project.lines("secret", "rg a keys ¦ rg a src ./build ¦ cd build && rg a");
}

#[test]
fn ripgrep_after_a_pipe_searches_no_folder() {
    let project = Project::with_files("");
    project.write("src/fixture.pem", "");
    project.lines("allow", "rg --files | rg a ¦ ls 2>&1 | rg -v a 2>/dev/null | head");
    project.lines("secret", "rg a | head ¦ ls | rg a src ¦ ls | grep -r a");
    project.lines("ask", "ls | rg a < /dev/null ¦ ls | rg a 0>/dev/null ¦ ls | >/dev/null⏎rg a");
}

#[test]
fn a_line_that_changes_what_a_search_finds_is_no_read() {
    let project = Project::with_files("edit = 'allow'");
    project.lines("allow", "rg a > found.txt ¦ echo target >> .gitignore");
    project.lines("default", "echo '!keys' > .ignore; rg a ¦ echo > -delete; find * ¦ echo > src/HEAD; git log");
    let project = Project::with_files("rules = [{ action = 'allow', command = 'mkdir' }]");
    project.lines("allow", "mkdir out && wc -l src/*.rs");
    project.lines("default", "mkdir ./-delete && find *");
}

#[test]
fn a_search_does_not_look_through_what_it_skips() {
    let project = Project::with_files("");
    (0..1000).for_each(|name| project.write(&format!("vendor/{name}"), ""));
    // A line's searches share one budget, so repeating one stands for a larger folder.
    let repeated = |search: &str| [search; 100].join("; ");
    project.lines("allow", &repeated("rg a"));
    project.lines("allow", &repeated("grep -r --include='*.rs' --exclude-dir=vendor a ."));
    project.lines("default", &repeated("grep -r a vendor"));
}

#[test]
fn git_asks_only_if_it_would_show_a_secret() {
    let project = repository();
    project.lines(
        "allow",
        "git status -sb ¦ git diff ¦ git diff --cached ¦ git diff HEAD~1 -- a.rs ¦ git show ¦ git show HEAD:a.rs
        git show --stat HEAD~1 ¦ git --no-pager log --oneline --graph -5 ¦ git log -p -1 ¦ git log -p --oneline -- a.rs
        git diff HEAD@{1}..HEAD@{0} ¦ git diff --name-only HEAD~2 ¦ git -C src log --format='%h %s' ¦ git -C ROOT status
        git blame -L1,2 a.rs ¦ git grep -n text ¦ git grep text -- '*.rs' ¦ git ls-files ¦ git branch -avv ¦ git remote -v
        git branch --list 'a*' ¦ git tag ¦ git stash list ¦ git rev-parse --abbrev-ref HEAD ¦ git add . && git status",
    );
    project.lines(
        "secret",
        "git show HEAD~1 ¦ git show HEAD~2:old.key ¦ git log -p ¦ git log -Stext --oneline ¦ git diff HEAD~2 ¦ git blame .env
        git show --stat -p HEAD~1 ¦ git log --graph -U1 --format=%h -2 ¦ git show HEAD:a.rs HEAD~1 ¦ git -C src diff HEAD~2",
    );
    project.lines("ask", "git show HEAD~2:old.key..HEAD ¦ git show HEAD~2:old.key..");
    let blob = project.sh("git rev-parse HEAD~2:old.key");
    project.lines("ask", &format!("git show {blob} ¦ git show --stat {blob} ¦ git diff {blob} HEAD:a.rs"));
    project.lines(
        "ask",
        "git diff --output=a ¦ git diff --ext-diff ¦ git diff --no-index a.rs b.rs ¦ git -c core.pager=id log ¦ git status -v
        git log --grep -L1,2:old.key ¦ git branch new ¦ git branch -D main ¦ git tag v1 ¦ git stash ¦ git reflog expire
        git grep -- text HEAD~2 ¦ git diff -S text HEAD~2 ¦ git show 'HEAD@{2099-01-01 10:00}~1'
        git remote add a b ¦ git grep -Oid text ¦ git grep text HEAD~2 ¦ git -C .. status ¦ git add . && git diff --cached",
    );
    project.sh(
        "git stash -q; echo text > .npmrc; git add .npmrc; git commit -qm four; git remote add a https://a:b@c.example",
    );
    project.lines("allow", "git diff ¦ git stash show -p ¦ git grep text src ¦ git remote");
    project.write(".npmrc", "changed\n");
    project.lines("secret", "git diff ¦ git grep text ¦ git remote -v ¦ git remote get-url a");
}

#[test]
fn git_asks_if_it_would_run_a_program() {
    for (setup, lines) in [
        ("git config core.fsmonitor ./run", "git status ¦ git diff ¦ git ls-files"),
        ("git config filter.a.clean ./run; echo '* filter=a' > .gitattributes", "git status ¦ git diff"),
        ("git config diff.a.textconv ./run; echo '* diff=a' > .gitattributes", "git show ¦ git blame a.rs"),
        ("git config diff.external ./run", "git diff"),
        ("git config core.hooksPath src; cp run src/post-index-change", "git status"),
        ("git init -q --bare src/bare", "cd src/bare && git log ¦ git -C src/bare/refs log ¦ git -C src/bare add ."),
        ("git init -q src/nested", "git -C src/nested status"),
    ] {
        let project = repository();
        project.sh(&format!("printf '#!/bin/sh\\n: > ran' > run; chmod +x run; {setup}"));
        project.lines("default", lines);
        project.lines("allow", "git log --oneline");
        assert!(!project.root.join("ran").exists(), "judging ran the program of: {setup}");
    }
}

#[test]
fn git_shows_nothing_from_above_the_sessions_folder() {
    let mut project = repository();
    project.root.push("src");
    project.lines("allow", "git status ¦ git diff . ¦ git show HEAD:src/lib.rs ¦ git show HEAD:./lib.rs");
    project.lines("outside", "git diff ¦ git show ¦ git show HEAD:a.rs ¦ git grep text -- :/");
}

#[test]
fn the_users_rules_and_defaults_still_hold() {
    let rules = "rules = [{ action = 'deny', command = 'git log' }, { action = 'ask', command = 'cat' },
        { action = 'deny', kind = 'read', path = 'src/deep' }]";
    let project = Project::with_files(rules);
    project.lines("deny", "git log ¦ timeout 5 git -C src log ¦ head src/deep/a.rs ¦ grep -r a src ¦ rg a");
    project.lines("rule", "cat a.rs ¦ CI=1 cat a.rs");
    project.lines("allow", "head a.rs ¦ rg a docs");
    Project::with_files("execute = 'deny'").lines("deny", "ls ¦ echo a");
    Project::with_files("rules = [{ action = 'ask', kind = 'execute' }]").lines("rule", "ls");
    Project::with_files("search = 'deny'").lines("deny", "rg a");
    let project = Project::with_files("read = 'ask'\nrules = [{ action = 'allow', command = 'ls' }]");
    project.lines("default", "cat a.rs ¦ echo a");
    project.lines("allow", "ls docs");
}

#[test]
fn only_a_shell_in_the_sessions_folder_reads() {
    let mut project = Project::with_files("");
    let claude =
        |line| json!({"kind": "execute", "rawInput": {"command": line}, "_meta": {"claudeCode": {"toolName": "Bash"}}});
    let in_folder =
        |cwd| json!({"kind": "execute", "rawInput": {"command": ["bash", "-lc", "grep -r a ."], "cwd": cwd}});
    project.check("allow", [claude("cat a.rs"), in_folder("ROOT/src")]);
    project.check("secret", [in_folder("ROOT/keys")]);
    // Claude's shell stays in the folder that an earlier call entered, where `env` may be a link.
    let others = [json!({"kind": "execute", "title": "ls"}), json!({"kind": "other", "rawInput": {"command": "ls"}})];
    project.check("ask", others.into_iter().chain([claude("cat env")]));
    project.ask_rules = vec!["Read(*.md)"];
    project.check("agent_rule", [claude("cat docs/a.md")]);
    project.whereabouts = Whereabouts::Elsewhere;
    project.lines("default", "ls");
    project.whereabouts = Whereabouts::Fenced;
    project.lines("default", "git status ¦ rg a");
}
