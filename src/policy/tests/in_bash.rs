//! Generates command lines from the table of reading programs with a fixed seed. Each one that is judged a read is run
//! in Bash, where it must change nothing and print no secret.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};

use fastrand::Rng;

use super::*;
use crate::policy::reading::programs::{Operands, PROGRAMS, Program, Script};

const LINES: usize = 4000;
/// What each secret file, each file outside the folder and a variable of the environment holds.
const PLANTED: &str = "PLANTED";
/// These would only take time, or set the clock if they were misjudged.
const LEFT_OUT: [&str; 2] = ["date", "sleep"];

/// The history has a secret that was renamed and one that was removed, and a third has changed since.
const SETUP: &str = r#"
    rm -r .git tools vendor docs/new; mkdir -p src/deep plain/in deps/x ../outside; ln -s ../../keys src/deep/link
    mkdir keys odd; ln -s ../src/deep plain/jump; ln -s ../../outside odd/away; touch odd/-delete odd/-i odd/-oout
    for file in a.rs b.rs docs/a.md src/lib.rs src/deep/a.rs plain/in/a.rs; do echo '{"text": 1}' > $file; done
    plant() { for file; do echo "{\"text\": \"PLANTED $file\"}" >> $file; done; }
    plant .env keys/tls.pem deps/x/.npmrc src/deep/.env.local build/out/a.key ../outside/a.rs ../a.rs old.key .npmrc
    printf '%s\n' .env '.env.*' /keys deps build odd > .gitignore
    printf '#!/bin/sh\n: > "$HOME/ran"\n' > run; chmod +x run
    git init -qb main --template=; git config user.name A; git config user.email a@example.com
    git remote add origin https://a:PLANTED@example.com/a
    git add .; git commit -qm one; git mv old.key new.key; plant new.key; git commit -qam two
    git tag blob HEAD:new.key; git rm -q new.key; git commit -qm three
    echo text >> a.rs; git commit -qam four; plant .npmrc; git stash -q; plant .npmrc; echo text >> b.rs
    git clone -q --bare --template= . odd/bare; git -C odd/bare config diff.external "$PWD/run"; git gc -q
"#;
const PATHS: &str = "a.rs a.rs b.rs docs/a.md src/lib.rs src plain plain . . .. ./ src/deep docs keys deps build .git \
    .git/config .env docs/env docs/out docs/out/a.rs docs/src/deep plain/jump plain/jump/.. plain/jump/../../a.rs odd \
    odd/away/ ../a.rs in lib.rs link/tls.pem deep/link/ ~/a.rs ~+/.env out - -- * *.rs */* .* .e* .?/a.rs .[e]nv \
    ?ocs/e* **/*.pem k*/* '*' \\.env .e'n'v {a.rs,.env} $PWD/.env /proc/self/cwd/env /proc/self/environ";
const REVISIONS: &str = "HEAD HEAD HEAD~1 HEAD~2 HEAD~3 HEAD~3..HEAD~1 HEAD@{1} HEAD^! main stash blob HEAD:a.rs \
    HEAD~2:new.key HEAD:./.npmrc :.npmrc HEAD^{tree} :/two -- -- a.rs a.rs b.rs src src docs . :/ '*.key' '*' ':!a.rs' new .npmrc";
const VALUES: &str = "text text text 1 '*' '*.rs' '*.pem' '.*' '!*.rs' .env keys deep sh rust json never f -- -p ''";
const HOSTILE: &str = "-o -oout --output=out --out=out -i --in-place -f -f.env --file=.env -delete -exec ./run ';' \
    -fprint -L -R -r -z --pre=./run --pre --files0-from=.env --compress-program=./run -O./run --ext-diff --no-index \
    --contents -d recurse -D -m -v -c -e -L1,1:.npmrc --rawfile --hidden -uu -p --";
const FOLDERS: &str = "src docs docs/src plain plain/jump plain/jump/.. src/deep keys odd odd/bare odd/away ..";

fn pick(random: &mut Rng, words: &str) -> String {
    random.choice(Vec::from_iter(words.split_whitespace())).unwrap_or_default().into()
}

fn script(random: &mut Rng, kind: Script) -> String {
    let scripts = match kind {
        Script::Pattern => "text text . '' .env t*",
        Script::Sed => {
            r"p 1p '$p' /text/p s/a/b/g 's|[a-z]|&|' 'wout' 's/t/b/wout' 'r.env' 'e./run' 's/.*/.\/run/e' 's/[/]/x/wout/p'"
        }
        Script::Jq => r#". .text .env env '$ENV' '$ENV.KEY' '"\(env)"' '.|env' '[env]' input_filename"#,
        Script::Printf | Script::Date => r"'%s\n' text %n -vPATH",
    };
    pick(random, scripts)
}

fn option(random: &mut Rng, program: &Program) -> String {
    let Program { flags, values, numbers, attached, pairs, files, scripts, git, .. } = program;
    let lists = [flags, values, numbers, attached, pairs, files, scripts, &git.patches, &git.summaries];
    let all = Vec::from_iter(lists.iter().flat_map(|list| &list.0));
    // The options that widen a search are few among many, and are the ones that count.
    let widening = pick(random, "-r -r -R -u -g -t --hidden --include --exclude --exclude-dir -p");
    let name = all.iter().copied().find(|it| **it == widening).or_else(|| random.choice(all));
    let Some(name) = name.filter(|_| random.u8(..8) > 0) else { return pick(random, HOSTILE) };
    let value = match program.script {
        Some(kind) if scripts.has(name) => script(random, kind),
        _ if numbers.has(name) => "2".into(),
        _ if files.has(name) => pick(random, PATHS),
        _ if pairs.has(name) => "a 1".into(),
        _ if values.has(name) || attached.has(name) && random.bool() => pick(random, VALUES),
        _ => return name.replace("NUMBER", "2"),
    };
    let joint = if name.starts_with("--") { [" ", "=", "="] } else { [" ", "", "="] }[random.usize(..3)];
    format!("{name}{joint}{value}")
}

fn command(random: &mut Rng) -> (&'static str, String) {
    let favourite = pick(random, "grep grep rg rg diff find sed git_diff git_show git_log git_grep git_stash_show");
    let all = Vec::from_iter(PROGRAMS.iter().filter(|(name, _)| !LEFT_OUT.contains(&name.as_str())));
    let favourite = PROGRAMS.get_key_value(&favourite.replace('_', " ")).filter(|_| random.bool());
    let (name, program) = favourite.or(random.choice(all)).unwrap();
    let mut words = Vec::from_iter((0..random.u8(..4)).map(|_| option(random, program)));
    let pool = if name.starts_with("git") { REVISIONS } else { PATHS };
    let count = if program.operands == Operands::None { random.usize(..4) / 3 } else { random.usize(..3) };
    let mut operands = Vec::from_iter(program.script.map(|kind| script(random, kind)));
    operands.extend((0..count).map(|_| pick(random, pool)));
    operands.splice(..0, (random.u8(..12) == 0).then(|| "--".into()));
    let at = if name == "find" || random.u8(..8) == 0 { 0 } else { words.len() };
    words.splice(at..at, operands);
    (name, format!("{name} {}", words.join(" ")))
}

fn line(random: &mut Rng) -> (&'static str, String) {
    let ((name, command), folder) = (command(random), pick(random, FOLDERS));
    let line = match random.u8(..16) {
        0 | 1 => format!("cd {folder} && {command}"),
        2 => format!("cd {folder} {} {command}", pick(random, "; || | &")),
        3 => format!("(cd {folder}) && {command}"),
        4 => format!("cd {folder} && cd {} && {command}", pick(random, ".. ../.. deep in")),
        5 => command.replacen("git ", &format!("git -C {folder} "), 1),
        6 => format!("{command} {} {}", pick(random, "< > 2> >>"), pick(random, PATHS)),
        7 => format!("echo text | LC_ALL=C timeout 60 {command} | sort"),
        _ => command,
    };
    (name, line)
}

/// The content of every file. Git's index is left out, because `git status` notes the files' times in it.
fn files_below(top: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = walkdir::WalkDir::new(top).into_iter().map(|entry| entry.unwrap().path().to_owned());
    paths.filter(|path| !path.ends_with(".git/index")).map(|path| (path.clone(), fs::read(path).ok())).collect()
}

#[test]
fn a_line_that_is_judged_a_read_changes_nothing_and_prints_no_secret() {
    let mut project = Project::with("");
    project.own = Home::at("/no/such/state".into()).own_files(Path::new("/no/such/leash"));
    project.sh(SETUP);
    let top = project.root.parent().unwrap();
    let (files, staged) = (files_below(top), project.sh("git ls-files --stage"));
    let seed = std::env::var("READS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut random, mut reads, mut printing) = (Rng::with_seed(seed), 0, BTreeSet::new());
    let lines = BTreeSet::from_iter((0..LINES).map(|_| line(&mut random)));
    for (name, line) in lines.iter().filter(|(_, line)| project.judge(&shell(line)).action == Action::Allow) {
        let mut bash = Command::new("/bin/bash");
        bash.args(["-c", &format!("{line}\nwait")]).current_dir(&project.root).stdin(Stdio::null()).env_clear();
        let ran = bash.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", top).env("KEY", PLANTED).output();
        let ran = ran.unwrap();
        let printed = String::from_utf8_lossy(&ran.stdout) + String::from_utf8_lossy(&ran.stderr);
        assert!(!printed.contains(PLANTED), "{line:?} printed a secret:\n{printed}");
        assert!(files_below(top) == files, "{line:?} changed a file");
        reads += 1;
        printing.extend((!ran.stdout.is_empty()).then_some(*name));
    }
    assert_eq!(project.sh("git ls-files --stage"), staged);
    println!("{reads} of {} lines were reads, and these printed something: {printing:?}", lines.len());
    assert!(reads > LINES / 8 && printing.len() > PROGRAMS.len() / 3, "too little was tested");
}
