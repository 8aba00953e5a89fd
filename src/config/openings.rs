//! What a project opens in its sessions' fences: folders to read, folders to write, and local ports.

use std::path::{Component, Path};

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::ProjectSettings;
use crate::base::limits::{OPENED_PATH_BYTES, OPENINGS};
use crate::base::paths::{expand_home, real_path};
use crate::base::phrase::{Phrase, phrase};
use crate::base::text::clip;
use crate::platform::is_home_or_above;

/// The `read`, `write` and `ports` of a `[projects]` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Openings {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub ports: Vec<u16>,
}

impl ProjectSettings {
    pub fn openings(&self) -> Openings {
        Openings { read: self.read.clone(), write: self.write.clone(), ports: self.ports.clone() }
    }
}

impl Openings {
    /// Whether all of `earlier` is still listed. A folder above a path doesn't count, as that path may be a link.
    pub fn covers(&self, earlier: &Self) -> bool {
        earlier.read.iter().all(|path| self.read.contains(path) || self.write.contains(path))
            && earlier.write.iter().all(|path| self.write.contains(path))
            && earlier.ports.iter().all(|port| self.ports.contains(port))
    }

    /// Checks the paths of `read` or of `write`. They need not exist, as people share the file between computers.
    pub fn check_paths(paths: &[String]) -> Result<(), Phrase> {
        if paths.len() > OPENINGS {
            return Err(phrase!(
                too_many_openings,
                "`read` and `write` are at most {openings} paths each. Open a folder above them",
                openings = OPENINGS
            ));
        }
        paths.iter().try_for_each(|path| {
            let full = expand_home(path);
            let fix = if path.len() > OPENED_PATH_BYTES || path.contains(char::is_control) {
                phrase!(opening_is_one_line, "Give one line of at most 1 KiB")
            } else if !full.is_absolute() || Path::new(path).components().any(|part| part == Component::ParentDir) {
                phrase!(opening_is_absolute, "Start it with / or ~/, and leave out `..`")
            } else if is_home_or_above(&real_path(&full).unwrap_or(full)) {
                phrase!(
                    opening_holds_home,
                    "It holds your whole home folder, with your keys and logins. Name a folder inside it"
                )
            } else {
                return Ok(());
            };
            Err(phrase!(
                cant_open_to_fence,
                "{path:?} can't be opened to a long leash. {fix}",
                path = clip(path, 100),
                fix
            ))
        })
    }

    pub fn check_ports(ports: &[u16]) -> Result<(), Phrase> {
        match ports.len() <= OPENINGS && !ports.contains(&0) {
            true => Ok(()),
            false => {
                Err(phrase!(bad_ports, "`ports` is at most {openings} numbers from 1 to 65535", openings = OPENINGS))
            }
        }
    }
}

pub(super) fn paths<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let paths = Vec::deserialize(from).map_err(|_| de::Error::custom("expected a list, such as [\"~/data\"]"))?;
    Openings::check_paths(&paths).map(|()| paths).map_err(de::Error::custom)
}

pub(super) fn ports<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u16>, D::Error> {
    let ports = Vec::deserialize(from).map_err(|_| de::Error::custom("`ports` is a list, such as [5432]"))?;
    Openings::check_ports(&ports).map(|()| ports).map_err(de::Error::custom)
}
