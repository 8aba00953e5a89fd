//! Finding the programs that the user has installed outside the system's folders, and the files that they need.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::platform::fence::SYSTEM_FOLDERS;
use crate::platform::is_home_or_above;

/// Where version managers keep what their shims run, below the home folder. None of these holds a login.
const IN_HOME: &str = ".rustup .cargo/bin .nvm .volta .fnm .nodenv .asdf .tool-versions .pyenv .rbenv .goenv .ghcup \
    .sdkman/candidates .opam .local/lib .local/share/fnm .local/share/mise/installs .local/share/uv/python \
    .local/share/uv/tools .local/share/pipx/venvs .local/pipx/venvs .local/share/pnpm/global .local/share/gem/ruby \
    .bun/install/global .cache/node/corepack .cache/ms-playwright Library/Caches/ms-playwright";
/// Variables that name a toolchain, or the certificates to trust.
const VARIABLES: &str = "RUSTUP_HOME NVM_DIR VOLTA_HOME FNM_DIR ASDF_DATA_DIR PYENV_ROOT RBENV_ROOT JAVA_HOME GOROOT \
    DOTNET_ROOT ANDROID_HOME PLAYWRIGHT_BROWSERS_PATH SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS CURL_CA_BUNDLE \
    REQUESTS_CA_BUNDLE GIT_SSL_CAINFO CARGO_HTTP_CAINFO";
/// What the programs in a `bin` folder expect beside it.
const BESIDE_BIN: [&str; 6] = ["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];

/// `path` is the user's `PATH`.
pub fn of_user(path: &OsStr) -> Vec<PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let mut found = Vec::from_iter(IN_HOME.split(' ').map(|folder| home.join(folder)));
    found.extend(VARIABLES.split(' ').filter_map(env::var_os).map(PathBuf::from));
    for folder in env::split_paths(path).filter(|folder| folder.is_absolute() && !is_in_system(folder)) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        found.extend(links.flat_map(|link| installation_of(&link.path())));
        found.extend(beside_bin(&folder));
        found.push(folder);
    }
    found.retain(|path| path.canonicalize().is_ok_and(|real| !is_home_or_above(&real)));
    found
}

/// `program` itself, and the package or the prefix that its real file belongs to.
pub fn installation_of(program: &Path) -> Vec<PathBuf> {
    let Some(real) = program.canonicalize().ok().filter(|real| real.is_file()) else { return Vec::new() };
    let mut found = vec![program.to_owned()];
    match real.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
        Some(packages) => found.push(packages.into()),
        None if !is_in_system(&real) => found.extend(real.parent().into_iter().flat_map(beside_bin)),
        None => {}
    }
    found
}

fn beside_bin(folder: &Path) -> Vec<PathBuf> {
    // Beside `~/bin` and `~/.local/bin` lies the user's own data, and `~/.local/share` holds logins.
    let is_users =
        |prefix: &&Path| prefix.ends_with(".local") || prefix.canonicalize().is_ok_and(|it| is_home_or_above(&it));
    let prefix = folder.parent().filter(|prefix| folder.ends_with("bin") && !is_users(prefix));
    prefix.into_iter().flat_map(|prefix| BESIDE_BIN.map(|name| prefix.join(name))).collect()
}

fn is_in_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.split(' ').any(|folder| path.starts_with(folder))
}
