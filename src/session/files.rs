//! The file viewer: which files it shows, and which only after the user has confirmed.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Sessions;
use crate::base::daemon_log::log;
use crate::base::paths::{expand_home, real_path};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal, blocking};
use crate::base::text::{clip, one_line};
use crate::config::OwnFiles;
use crate::policy;
use crate::workspace::{self, files::FileContent};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ViewedFile {
    /// The absolute path, with every link resolved.
    pub path: String,
    pub content: FileContent,
}

/// What the user has agreed to see. A yes to a secret file also holds if that file is outside the project.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ViewConsent {
    Outside,
    Secret,
}

impl Sessions {
    /// Reads a file or a folder. A relative `path` starts at the session's folder, and a text at the byte `from`.
    pub async fn view_file(
        &self,
        session: &str,
        path: String,
        from: u64,
        consent: Option<ViewConsent>,
        by: String,
    ) -> Result<ViewedFile, Refusal> {
        let (cwd, own) = (PathBuf::from(self.folders.place(session)?.cwd), self.rules.own_files());
        blocking(move || {
            let (real, is_secret) = admit(&cwd, &path, &own, consent)?;
            let content = workspace::files::read(&real, from).map_err(|error| match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory => missing(&path),
                _ => Code::Conflict.because(phrase!(
                    file_unreadable,
                    "{file} can't be read: {error}.",
                    file = real.display(),
                    error
                )),
            })?;
            if is_secret {
                log(format_args!("{by} viewed the secret file {}", one_line(&real.to_string_lossy())));
            }
            Ok(ViewedFile { path: real.to_string_lossy().into(), content })
        })
        .await
    }
}

/// Returns where `path` really leads and whether that is a secret file, if it may be shown.
fn admit(cwd: &Path, path: &str, own: &OwnFiles, consent: Option<ViewConsent>) -> Result<(PathBuf, bool), Refusal> {
    let written = cwd.join(expand_home(path));
    let real = real_path(&written).ok_or_else(|| missing(path))?;
    let shown = real.display();
    if own.holds(&real) {
        return Err(Code::Forbidden.because(phrase!(
            own_file,
            "{shown} is one of Longleash's own files, which are never shown.",
            shown
        )));
    }
    // Nobody should be asked about a file that isn't there.
    if !real.exists() {
        return Err(missing(path));
    }
    // A diff's paths are those of the whole repository, even if the session works in one folder of it.
    let project = workspace::root_of(cwd).or_else(|| real_path(cwd)).unwrap_or_else(|| cwd.to_owned());
    let is_secret = real.is_file() && [&written, &real].iter().any(|path| policy::may_hold_secrets(path, &project));
    if is_secret && consent != Some(ViewConsent::Secret) {
        return Err(Code::SecretFile.because(phrase!(
            file_may_be_secret,
            "{shown} may hold secrets, so it is shown only if you confirm.",
            shown
        )));
    }
    if !real.starts_with(&project) && consent.is_none() {
        let message = phrase!(
            file_outside_project,
            "{shown} is outside the session's project, so it is shown only if you confirm.",
            shown
        );
        return Err(Code::OutsideProject.because(message));
    }
    Ok((real, is_secret))
}

fn missing(path: &str) -> Refusal {
    Code::NotFound.because(phrase!(
        no_such_file,
        "There is no file {path:?}. A path starts at the session's folder.",
        path = clip(path, 300)
    ))
}
