//! Bundles `web/` with npm, for the binary to embed.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

const INPUTS: [&str; 7] =
    ["src", "public", "index.html", "vite.config.ts", "tsconfig.json", "package.json", "package-lock.json"];

fn main() {
    println!("cargo::rerun-if-env-changed=LONGLEASH_WEB_DIST");
    let dist = env::var_os("LONGLEASH_WEB_DIST").map_or_else(bundle, PathBuf::from);
    println!("cargo::rustc-env=WEB_DIST={}", dist.display());
}

fn bundle() -> PathBuf {
    let web = Path::new("web");
    // Cargo takes a missing path for one that always changes.
    for input in INPUTS.map(|name| web.join(name)).iter().filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    let changed = |name: &str| fs::metadata(web.join(name)).and_then(|file| file.modified()).ok();
    if changed("node_modules/.package-lock.json") < changed("package-lock.json") {
        run(Command::new("npm").current_dir(web).args(["ci", "--include=dev", "--ignore-scripts"]));
    }
    let dist = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("web");
    run(Command::new("npm").current_dir(web).args(["run", "build", "--", "--emptyOutDir", "--outDir"]).arg(&dist));
    dist
}

fn run(npm: &mut Command) {
    match npm.status() {
        Ok(status) if status.success() => return,
        Ok(status) => {
            eprintln!("Can't build the web app: {npm:?} ended with {status}. It needs Node.js 20.19 or later.")
        }
        Err(error) => eprintln!("Can't build the web app: npm didn't start ({error}). Install Node.js 20.19 or later."),
    }
    exit(1);
}
