//! Syntax that can't change what runs doesn't defeat a rule.

use super::*;

const RULES: &str = r#"rules = [
    { action = "allow", command = "git commit" },
    { action = "allow", command = "npm test" },
    { action = "allow", command = "DEBUG=1 make" },
    { action = "allow", kind = "edit", path = "docs/**" },
    { action = "deny", command = "git commit --amend" },
    { action = "deny", kind = "edit", path = "locked" },
]"#;

#[test]
fn a_here_document_that_is_only_data_is_allowed() {
    let project = Project::with(RULES);
    project.lines(
        "allow",
        r#"git commit -m "$(cat <<'EOF'⏎Mend `total()` (it's $5)⏎⏎1) 한글⏎EOF⏎)" && git status
        git commit -m "$(cat <<"EOF"⏎Mend⏎EOF⏎   )" ¦ git commit -F - <<'EOF'⏎$(id) `id`⏎  git push⏎EOF⏎npm test
        git commit -F - <<EOF⏎Mend⏎EOF ¦ git commit -F - <<-'EOF'⏎	Mend⏎	EOF ¦ cat <<'E' | git commit -F -⏎a⏎E
        cat > docs/a.md <<'E'⏎# A⏎E ¦ cat <<'E' > docs/a.md⏎# A⏎E"#,
    );
    project.lines(
        "ask",
        r#"git commit -m "$(cat <<E⏎$(id)⏎E⏎)" ¦ git commit -m $(cat <<'E'⏎a⏎E⏎) ¦ git commit -m "$(cat <<'E'⏎a⏎E⏎id⏎)"
        git commit -m "$(cat <<'E' | sh⏎id⏎E⏎)" ¦ git commit -m "$(cat .env <<'E'⏎a⏎E⏎)" ¦ cat <<'E' docs/env⏎a⏎E
        git commit -m "$(cat <<'E'⏎E)"; id; "⏎E⏎)" ¦ git commit -m "$(cat <<'E'⏎)"; id; "⏎E⏎)" ¦ cat "$(cat <<'E'⏎.env⏎E⏎)"
        npm test <<'E'⏎a⏎E⏎id ¦ npm test <<'E'⏎E2⏎npm test '⏎E⏎id⏎' ¦ npm test <<E⏎`id`⏎E ¦ npm test <<'E' && id⏎a⏎E
        npm test <<'E'x⏎E⏎npm test '⏎Ex⏎id⏎' ¦ npm test <<'E' > a⏎E ¦ sh <<'E'⏎npm test⏎E"#,
    );
    Project::with(ALLOW_ALL).lines("redirection", "bash -o pipefail <<'E'⏎id⏎E ¦ xargs cat <<< .env");
    project.lines("deny", r#"git commit "$(cat <<'E'⏎--amend⏎E⏎)""#);
}

#[test]
fn a_harmless_prefix_or_expansion_is_looked_past() {
    let project = Project::with(RULES);
    project.lines(
        "allow",
        r#"npm test; echo "code $?" ¦ npm test || echo $? ¦ git commit -C HEAD@{1} ¦ git commit stash@{0}..HEAD@{1}
        timeout 60 npm test ¦ timeout -k 5 2m npm test ¦ time npm test ¦ CI=true NODE_ENV=test timeout 9 npm test
        env CI=1 npm test ¦ CI=1 DEBUG=1 make ¦ git -C docs commit ¦ git --no-pager -C ROOT commit ¦ cd docs && npm test"#,
    );
    project.lines(
        "ask",
        "NODE_OPTIONS=-r./a npm test ¦ CI=1 PATH=. npm test ¦ 'CI=a/b' npm test ¦ PAGER=sh git commit ¦ CI=$(id) npm test
        timeout 5 make ¦ timeout id npm test ¦ time -o a npm test ¦ ./timeout 5 npm test ¦ env CI=1 -C / npm test ¦ make
        git -C .. commit ¦ git -C docs/out commit ¦ git -C .git commit ¦ git -C d* commit ¦ git -C docs commit -F env
        npm test $?x$y ¦ npm test ${?:-$(id)} ¦ $? npm test ¦ git commit a@{1,2}",
    );
    project.lines("deny", "CI=1 timeout 5 git -C docs commit --amend");
}

#[test]
fn what_zsh_reads_differently_asks() {
    let project = Project::with(RULES);
    project.lines("allow", r#"echo "$?: done" ¦ git commit -C HEAD@{"1 day ago"}"#);
    project.lines(
        "ask",
        r#"cat .en{v".."v} ¦ cat .en{v\.\.v} ¦ uniq a 12>/dev/null ¦ git branch 12>/dev/null
        git commit $?:s/0/--amend/ ¦ printf "$?:s/0/-v/" PATH .; ls"#,
    );
}

#[test]
fn a_redirection_is_an_edit_of_its_file() {
    let project = Project::with(RULES);
    project.lines(
        "allow",
        "npm test > docs/log ¦ npm test >> docs/log 2>&1 ¦ npm test &> docs/log ¦ cd docs && echo a > b ¦ npm test < a",
    );
    project.lines(
        "default",
        "npm test > log ¦ npm test 2> log ¦ make > docs/log ¦ cd docs; echo a > b ¦ (cd docs && ls) > b ¦ cd docs > b && ls
        cd docs && ls⏎> b ¦ echo a > docs/src/a ¦ bash -c 'cd docs && ls' > b",
    );
    project.lines("outside", "npm test > /tmp/log ¦ npm test > docs/out/a ¦ npm test > /dev/stderr ¦ ls > ~/a");
    project.lines("redirection", "ls > docs/* ¦ ls > docs/$? ¦ ls >& docs/a ¦ cd docs && ls >!a");
    project.lines("secret", "ls > docs/env");
    project.lines("deny", "ls > locked");
}
