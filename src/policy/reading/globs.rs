//! Finds every path that a glob pattern may expand to. Shells, locales and file systems differ, so it finds too many
//! rather than too few.

use std::fs;
use std::path::Path;

use crate::policy::places::{NamedPath, ScanBudget};

/// The limit on a pattern, because each match gets a copy of its plain parts.
const MAX_PATTERN_BYTES: usize = 1024;

/// The matches as the command would get them. None if the pattern looks outside `root`, or at too many entries.
pub fn expand(pattern: &str, folder: &Path, root: &Path, budget: &mut ScanBudget) -> Option<Vec<String>> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return None;
    }
    let mut entries = |prefix: &str| -> Option<Vec<(String, bool)>> {
        budget.spend()?;
        let place = NamedPath::literal(prefix, folder);
        let Ok(entries) = fs::read_dir(root.join(place.within(root)?)) else { return Some(Vec::new()) };
        let named = entries.flatten().map(|entry| {
            budget.spend()?;
            Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?.is_dir()))
        });
        named.collect()
    };
    let (mut found, mut parts) = (vec![String::new()], pattern.split('/').peekable());
    while let Some(part) = parts.next() {
        let slash = if parts.peek().is_some() { "/" } else { "" };
        if !part.contains(['*', '?', '[']) {
            found.iter_mut().for_each(|path| path.extend([part, slash]));
            continue;
        }
        // Older shells match `..` with `.*`, and in zsh `***` follows links.
        if part.starts_with('.') && may_match(part, "..") || part.contains("***") {
            return None;
        }
        // In zsh `**` stands for any number of folders, and in Bash for one.
        let is_deep = part == "**";
        let (mut open, mut matches) = (found.clone(), if is_deep && slash == "/" { found } else { Vec::new() });
        while let Some(prefix) = open.pop() {
            for (name, is_folder) in entries(&prefix)? {
                if (part.starts_with('.') || !name.starts_with('.')) && may_match(part, &name) {
                    open.extend((is_deep && is_folder).then(|| format!("{prefix}{name}/")));
                    let path = format!("{prefix}{name}{slash}");
                    matches.extend((slash.is_empty() || folder.join(&path).is_dir()).then_some(path));
                }
            }
        }
        found = matches;
    }
    Some(found)
}

/// Ignores case, and takes `?`, brackets, escapes and letters beyond ASCII for `*`.
pub fn may_match(pattern: &str, name: &str) -> bool {
    let loose = match (pattern.find('['), pattern.rfind(']')) {
        (Some(start), Some(end)) if start < end => format!("{}*{}", &pattern[..start], &pattern[end + 1..]),
        _ => pattern.to_owned(),
    };
    let loose = loose.replace(|c: char| c == '?' || c == '\\' || !c.is_ascii(), "*");
    matches_stars(&loose.to_ascii_lowercase(), &name.to_ascii_lowercase())
}

/// False for a pattern with more than `*`, whose meaning may differ between programs.
pub fn must_match(pattern: &str, name: &str) -> bool {
    let is_unclear = pattern.contains(['?', '[', '\\']) || name.starts_with('.') && pattern.starts_with('*');
    !is_unclear && matches_stars(pattern, name)
}

fn matches_stars(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    inside
        .and_then(|inside| middle.split('*').try_fold(inside, |left, piece| Some(left.split_once(piece)?.1)))
        .is_some()
}
