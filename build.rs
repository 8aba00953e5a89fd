//! Bundles `web/` with npm, for the binary to embed.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

const INPUTS: [&str; 8] = [
    "src",
    "public",
    "index.html",
    "panel.html",
    "vite.config.ts",
    "tsconfig.json",
    "package.json",
    "package-lock.json",
];

fn main() {
    println!("cargo::rerun-if-env-changed=LONGLEASH_WEB_DIST");
    let dist = env::var_os("LONGLEASH_WEB_DIST").map_or_else(find_or_bundle, PathBuf::from);
    println!("cargo::rustc-env=WEB_DIST={}", dist.display());
}

fn find_or_bundle() -> PathBuf {
    let folder = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let (root, out) = (folder("CARGO_MANIFEST_DIR"), folder("OUT_DIR"));
    let (web, is_packaged) = (root.join("web"), root.join("Cargo.toml.orig").exists());
    if is_packaged && web.join("dist").exists() {
        return web.join("dist");
    }
    if is_packaged {
        // Nothing may be written among a package's sources.
        run(Command::new("cp").arg("-R").args([&web, &out]));
        return bundle(&out.join("web"), out.join("dist"));
    }
    // Cargo takes a missing path for one that always changes.
    for input in INPUTS.map(|name| web.join(name)).iter().filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    bundle(&web, out.join("dist"))
}

fn bundle(web: &Path, dist: PathBuf) -> PathBuf {
    let changed = |name: &str| fs::metadata(web.join(name)).and_then(|file| file.modified()).ok();
    if changed("node_modules/.package-lock.json") < changed("package-lock.json") {
        run(Command::new("npm").current_dir(web).args(["ci", "--include=dev", "--ignore-scripts"]));
    }
    run(Command::new("npm").current_dir(web).args(["run", "build", "--", "--emptyOutDir", "--outDir"]).arg(&dist));
    dist
}

fn run(command: &mut Command) {
    let cause = match command.status() {
        Ok(status) if status.success() => return,
        Ok(status) => format!("ended with {status}"),
        Err(error) => format!("didn't start ({error})"),
    };
    eprintln!("Can't build the web app: {command:?} {cause}. It needs Node.js 20.19 or later.");
    exit(1);
}
