//! The usual commands of each toolchain. A setup keeps to the lock file where it can, so that it changes no file.

use serde_json::Value;

use super::Folder;

#[derive(Default, PartialEq)]
pub struct Commands {
    pub setup: Option<String>,
    pub check: Option<String>,
}

impl Commands {
    fn new(setup: Option<&str>, check: Option<&str>) -> Self {
        Self { setup: setup.map(Into::into), check: check.map(Into::into) }
    }
}

/// Each package manager's lock file. If a project has several, the first is taken to be the one in use.
const NODE_LOCKS: [(&str, &str); 6] = [
    ("pnpm", "pnpm-lock.yaml"),
    ("bun", "bun.lock"),
    ("bun", "bun.lockb"),
    ("yarn", "yarn.lock"),
    ("npm", "package-lock.json"),
    ("npm", "npm-shrinkwrap.json"),
];

/// A lock file, the command that installs from it, and the start of a command that runs in that environment.
const PYTHON: [(&str, &str, &str); 5] = [
    ("uv.lock", "uv sync --frozen", "uv run "),
    ("poetry.lock", "poetry install", "poetry run "),
    ("pdm.lock", "pdm sync", "pdm run "),
    ("Pipfile.lock", "pipenv sync --dev", "pipenv run "),
    (
        "requirements.txt",
        "python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install -r requirements.txt",
        ".venv/bin/",
    ),
];

/// The toolchains whose commands follow from one file's name: that file, the setup and the check.
const BY_MANIFEST: [(&str, Option<&str>, &str); 6] = [
    ("Cargo.toml", None, "cargo test"),
    ("go.mod", Some("go mod download"), "go test ./..."),
    ("mix.exs", Some("mix deps.get"), "mix test"),
    ("gradlew", None, "./gradlew test"),
    ("mvnw", None, "./mvnw test"),
    ("Package.swift", None, "swift test"),
];

const OTHER_LOCKS: [&str; 5] = ["Cargo.lock", "Gemfile.lock", "composer.lock", "go.sum", "mix.lock"];

pub fn has_lock_file(folder: &Folder) -> bool {
    let locks = NODE_LOCKS.iter().map(|it| it.1).chain(PYTHON.iter().map(|it| it.0)).chain(OTHER_LOCKS);
    locks.into_iter().any(|lock| folder.has(lock))
}

/// The commands of every toolchain that the folder uses, one after another.
pub fn commands(folder: &Folder) -> Commands {
    let plain = BY_MANIFEST.iter().filter(|(manifest, ..)| folder.has(manifest));
    let plain = plain.map(|(_, setup, check)| Commands::new(*setup, Some(check)));
    let all = Vec::from_iter([node, python, ruby, php].iter().filter_map(|find| find(folder)).chain(plain));
    Commands {
        setup: in_turn(all.iter().filter_map(|it| it.setup.clone())),
        // A task runner's recipe is the project's own word on how it is tested.
        check: task(folder).or_else(|| in_turn(all.into_iter().filter_map(|it| it.check))),
    }
}

pub fn in_turn(commands: impl Iterator<Item = String>) -> Option<String> {
    commands.reduce(|first, next| format!("{first} && {next}"))
}

fn node(folder: &Folder) -> Option<Commands> {
    let manifest: Value = serde_json::from_str(&folder.read("package.json")).ok()?;
    let (declared, version) = manifest["packageManager"].as_str().and_then(|it| it.split_once('@')).unzip();
    let locked = Vec::from_iter(NODE_LOCKS.iter().filter(|(_, lock)| folder.has(lock)).map(|it| it.0));
    // Only a name of our own list reaches the command.
    let declared = NODE_LOCKS.iter().map(|it| it.0).find(|tool| Some(*tool) == declared);
    let tool = declared.or(locked.first().copied()).unwrap_or("npm");
    let is_modern_yarn = folder.has(".yarnrc.yml") || version.is_some_and(|version| !version.starts_with("1."));
    let has_dependencies = ["dependencies", "devDependencies", "workspaces"].iter().any(|key| !manifest[key].is_null());
    let setup = match (tool, locked.contains(&tool)) {
        ("npm", true) => Some("npm ci".into()),
        ("yarn", true) if is_modern_yarn => Some("yarn install --immutable".into()),
        (_, true) => Some(format!("{tool} install --frozen-lockfile")),
        ("npm", false) => has_dependencies.then(|| "npm install --no-package-lock".into()),
        (_, false) => has_dependencies.then(|| format!("{tool} install")),
    };
    let check = ["test", "check", "typecheck", "lint", "build"].into_iter().find_map(|name| {
        let script = manifest["scripts"][name].as_str()?;
        let never_ends = script.split(' ').any(|word| matches!(word, "--watch" | "--watchAll" | "watch"));
        // Create React App's tests watch for changes unless `CI` is set.
        let ci = if script.contains("react-scripts test") { "CI=true " } else { "" };
        // `bun test` is Bun's own test runner, and not the script.
        let run = if name == "test" && tool != "bun" { "" } else { "run " };
        (!never_ends && !script.contains("no test specified")).then(|| format!("{ci}{tool} {run}{name}"))
    });
    Some(Commands { setup, check })
}

fn python(folder: &Folder) -> Option<Commands> {
    let (lock, setup, run) = PYTHON.iter().find(|(lock, ..)| folder.has(lock))?;
    let installs_pytest = ["pyproject.toml", lock].iter().any(|file| folder.read(file).contains("pytest"));
    let check = match folder.has("manage.py") {
        _ if installs_pytest => Some(format!("{run}pytest")),
        is_django => is_django.then(|| format!("{run}python manage.py test")),
    };
    Some(Commands { setup: Some((*setup).into()), check })
}

fn ruby(folder: &Folder) -> Option<Commands> {
    let checks = [(".rspec", "bundle exec rspec"), ("bin/rails", "bin/rails test"), ("Rakefile", "bundle exec rake")];
    let check = checks.into_iter().find(|(sign, _)| folder.has(sign)).map(|it| it.1);
    folder.has("Gemfile").then(|| Commands::new(Some("bundle install"), check))
}

fn php(folder: &Folder) -> Option<Commands> {
    let manifest: Value = serde_json::from_str(&folder.read("composer.json")).ok()?;
    Some(Commands::new(Some("composer install"), manifest["scripts"].get("test").map(|_| "composer test")))
}

fn task(folder: &Folder) -> Option<String> {
    let runners = [("make", "Makefile"), ("make", "GNUmakefile"), ("just", "justfile"), ("just", "Justfile")];
    runners.into_iter().find_map(|(runner, file)| {
        let text = folder.read(file);
        let defines = |line: &str, name: &str| {
            let rest = line.strip_prefix(name).and_then(|rest| rest.trim_start().strip_prefix(':'));
            rest.is_some_and(|rest| !rest.starts_with('='))
        };
        let name = ["test", "check"].into_iter().find(|name| text.lines().any(|line| defines(line, name)))?;
        Some(format!("{runner} {name}"))
    })
}
