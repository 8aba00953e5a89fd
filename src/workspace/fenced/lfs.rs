//! Taking the Git LFS files that the agent has committed, without which its commits would hold broken pointers.

use std::io::{self, Read, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::platform;

/// Copies the files that `stored` lacks from the agent's `repository`. Each is named by its hash, and is taken only if
/// that is right. No link is followed, as it could lead to another project's files, and the agent can read `stored`.
pub fn take_files(repository: &Path, stored: &Path) -> io::Result<()> {
    let agents = repository.join("lfs/objects");
    let found = walkdir::WalkDir::new(agents).follow_root_links(false).min_depth(3).max_depth(3).into_iter().flatten();
    for file in found.filter(|it| it.file_type().is_file()) {
        let is_hash = |name: &&str| name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let Some(hash) = file.file_name().to_str().filter(is_hash) else { continue };
        let place = stored.join(&hash[..2]).join(&hash[2..4]).join(hash);
        if place.exists() {
            continue;
        }
        let Ok(name) = file.path().strip_prefix(repository) else { continue };
        let Ok(Some(source)) = platform::open_file_below(repository, name) else { continue };
        platform::create_private_folder(stored)?;
        let (mut draft, mut digest) = (tempfile::NamedTempFile::new_in(stored)?, Sha256::new());
        let (mut source, mut buffer) = ((&source).take(source.metadata()?.len()), vec![0; 1 << 16]);
        while let length @ 1.. = source.read(&mut buffer)? {
            digest.update(&buffer[..length]);
            draft.write_all(&buffer[..length])?;
        }
        if data_encoding::HEXLOWER.encode(&digest.finalize()) == hash {
            platform::create_private_folder(place.parent().unwrap_or(stored))?;
            draft.persist(place)?;
        }
    }
    Ok(())
}
