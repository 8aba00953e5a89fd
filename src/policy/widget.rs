//! What may be allowed or undone from a widget. The page around a widget can draw over its buttons, so a click there
//! must do no more than edit ordinary source, once.
//!
//! An edit of any other file can be a command in disguise: a dev server runs its changed config at once, and a package
//! manager runs the scripts in its manifest.

use std::path::Path;

use super::places::NamedPath;
use super::{CallView, is_among};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::config::Kind;
use crate::model::event::{PermissionOption, ways_to_allow_once};
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};
use crate::platform;

/// Folders of installed packages. All these lists are in lower case, as macOS ignores the case of a name.
const FOLDERS: &str = "node_modules vendor venv site-packages";
/// Folders that hold a project's tools, unless they are inside `src`.
const TOOL_FOLDERS: &str = "bin build config scripts tools";
/// The names of files that tools run or obey, up to the first dot.
const STEMS: &str = "agents babel bsconfig build bun bunfig claude cmakelists composer config conftest containerfile deno \
    dockerfile esbuild gemfile gemini gnumakefile go gruntfile gulpfile jakefile jsconfig justfile karma makefile manage \
    meson mix noxfile package package-lock pipfile pnpmfile pom procfile qwen rakefile rollup rspack setup sitecustomize \
    tailwind taskfile tasks tsconfig vagrantfile vite vitest webpack";
/// Where a project keeps data of its own. JSON anywhere else is some tool's settings.
const DATA_FOLDERS: &str = "assets content data i18n locales messages public src static";
/// Endings of such files. They count after any dot, as in `vite.config.ts` and `build.gradle.kts`.
const ENDINGS: &str = "bash bat bazel bzl cabal cfg cmake cmd conf config csproj fish gemspec gradle gyp ini lock mk nix \
    ps1 pth sbt sh tf toml yaml yml zsh";

/// An answer to an approval that came from a widget.
pub struct WidgetAnswer<'a> {
    pub allows: bool,
    pub saves_rules: bool,
    /// The agent's options that the answer names by their id.
    pub options: Vec<&'a PermissionOption>,
}

impl WidgetAnswer<'_> {
    /// `is_harmless` is true for a question, and for a call that passes [`may_allow`].
    pub fn check(&self, is_harmless: bool) -> Result<(), Refusal> {
        let is_lasting = self.saves_rules || self.options.iter().any(|option| !option.kind.ends_with("_once"));
        if is_lasting || self.allows && !is_harmless {
            return Err(Code::Forbidden.because(phrase!(
                widget_cant_allow,
                "A widget allows only an edit of the project's source, once. Answer this in the app, on the phone, or \
                 with `longleash approve`."
            )));
        }
        Ok(())
    }
}

/// An undo writes files, so a widget may undo only the files that it may edit.
pub fn check_undo<'a>(mut paths: impl Iterator<Item = &'a String>) -> Result<(), Refusal> {
    let Some(path) = paths.find(|path| !is_ordinary(path.as_ref())) else { return Ok(()) };
    Err(Code::Forbidden.because(phrase!(
        widget_cant_undo,
        "A widget undoes only ordinary source. Leave out {path}, or undo this in the app.",
        path
    )))
}

/// Whether `call` only edits ordinary source in `folder`. `verdict` is the policy's, which knows of other dangers.
pub fn may_allow(call: &ToolCall, options: &[PermissionOption], verdict: &Verdict, folder: &Path) -> bool {
    let (Ok(root), stated) = (folder.canonicalize(), CallView(call)) else { return false };
    let is_source = |named: &str| {
        let place = NamedPath::new(named, &root);
        // A link is judged by its own name too.
        let names = || place.readings().filter_map(|path| path.strip_prefix(&root).or(path.strip_prefix(folder)).ok());
        place.within(&root).is_some()
            && names().all(is_ordinary)
            && !place.readings().any(|path| path.is_dir() || platform::is_executable(path))
    };
    ways_to_allow_once(options) == 1
        && matches!(verdict.code, Why::Default | Why::Rule)
        && stated.kind() == Kind::Edit
        && stated.other_kinds().is_empty()
        && call.field("rawInput")["command"].is_null()
        && stated.paths().into_iter().all(|path| path.is_some_and(is_source))
}

/// Whether a path, relative to the project, names ordinary source. The file itself is not looked at.
pub fn is_ordinary(inside: &Path) -> bool {
    let path = inside.to_string_lossy().to_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let (stem, endings) = name.split_once('.').unwrap_or((name, ""));
    let is_below = |list| folders.split('/').any(|folder| is_among(folder, list));
    // Below a source folder, `config.ts` or `build.tsx` is probably app code. `package.json` never is.
    let is_code = is_among(endings, "js jsx ts tsx vue svelte css scss html") && is_below("src");
    !(path.split('/').any(|part| part.starts_with('.') || is_among(part, FOLDERS))
        || folders.split('/').take_while(|folder| *folder != "src").any(|folder| is_among(folder, TOOL_FOLDERS))
        || is_among(stem, STEMS) && !is_code
        || endings.split('.').any(|ending| ending.starts_with("json")) && !is_below(DATA_FOLDERS)
        || stem.starts_with("requirements")
        || endings.split('.').any(|ending| is_among(ending, ENDINGS)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_tool_would_run_is_no_ordinary_source() {
        let ordinary = "src/App.tsx app/page.tsx pages/index.vue index.html src/config.ts src/data.json app.py README.md \
            src/routes/+page.svelte src/app/buy.component.html src/components/Package.tsx public/logo.svg \
            src/config/colors.ts messages/ko.json";
        let other = ".env src/.eslintrc.js .husky/pre-commit package.json web/Package.JSON src/package.json vite.config.ts \
            apps/web/next.config.mjs src/postcss.config.js tsconfig.app.json angular.json webpack.dev.js Makefile Cargo.toml \
            build.rs pnpm-workspace.yaml yarn.lock node_modules/a/index.js scripts/dev.js config/routes.rb run.sh \
            requirements-dev.txt build.gradle.kts CLAUDE.md wrangler.jsonc apps/web/project.json apps/web/scripts/dev.js";
        assert_eq!(ordinary.split(' ').find(|path| !is_ordinary(path.as_ref())), None);
        assert_eq!(other.split(' ').find(|path| is_ordinary(path.as_ref())), None);
    }
}
