//! Merging imported servers into one list: each server once, under a free name that a later import also picks.

use std::collections::HashSet;
use std::path::Path;

use super::folders;
use crate::base::phrase::phrase;
use crate::base::text::word;
use crate::config::{EnvValue, ServerSettings};
use crate::mcp::servers::candidate::Concern;
use crate::mcp::servers::{Catalog, Draft, Obstacle, key_extraction, values};

pub fn merge(drafts: &mut [Draft], catalog: &Catalog) {
    for at in 0..drafts.len() {
        if let (earlier, [draft, ..]) = drafts.split_at_mut(at)
            && draft.problem.is_none()
            && let Some(first) =
                earlier.iter_mut().find(|it| it.problem.is_none() && are_alike(&it.server, &draft.server))
        {
            absorb(first, draft);
        }
    }
    // Servers with valid names go first, so that a renamed server never takes one of their names.
    let mut open: Vec<_> = drafts.iter_mut().filter(|draft| draft.problem.is_none()).collect();
    open.sort_by_key(|draft| valid_name(&draft.name) != draft.name);
    let mut used = HashSet::new();
    for draft in open {
        folders::choose_cwd(&mut draft.server);
        rename(draft, &mut used, catalog);
        // At this point, the server's only secrets are VS Code's inputs.
        let secret =
            |id: &str| EnvValue::Secret { secret: key_extraction::secret_name(&draft.name, &format!("input-{id}")) };
        values::replace_secrets(&mut draft.server, secret);
        draft.problem = listed_as(draft, catalog).map(|name| {
            Obstacle::Exists.because(phrase!(
                import_exists,
                "The list has {name:?} already. To take this one instead, remove that first.",
                name
            ))
        });
    }
}

/// Whether two servers are the same. Within one project, different spellings of a path count as equal.
fn are_alike(one: &ServerSettings, other: &ServerSettings) -> bool {
    let in_project = |project: &String| {
        are_equal(&folders::with_full_paths(one, project), &folders::with_full_paths(other, project))
    };
    are_equal(one, other)
        || matches!(&other.projects[..], [project] if one.projects.contains(project) && in_project(project))
}

fn are_equal(one: &ServerSettings, other: &ServerSettings) -> bool {
    (&one.command, &one.args, &one.env, &one.cwd) == (&other.command, &other.args, &other.env, &other.cwd)
        && (&one.url, &one.headers, &one.oauth) == (&other.url, &other.headers, &other.oauth)
}

/// Merges `copy` into `first`, which gets the projects of both and the stricter of their rules.
fn absorb(first: &mut Draft, copy: &mut Draft) {
    if first.server.cwd.is_none() && first.server.projects == copy.server.projects {
        first.server.cwd.clone_from(&copy.server.cwd);
    }
    let projects = &mut first.server.projects;
    match &copy.server.projects[..] {
        [] => projects.clear(),
        [project] if !projects.is_empty() && !projects.contains(project) => projects.push(project.clone()),
        _ => {}
    }
    for (pattern, action) in &copy.server.tools {
        let kept = first.server.tools.entry(pattern.clone()).or_insert(*action);
        *kept = (*kept).max(*action);
    }
    let news: Vec<_> = copy.warnings.drain(..).filter(|warning| !first.warnings.contains(warning)).collect();
    first.warnings.extend(news);
    let file = first.origin.as_ref().map(|origin| origin.file.display().to_string()).unwrap_or_default();
    copy.problem = Some(Obstacle::Exists.because(phrase!(
        import_is_repeated,
        "It is the same as {name:?} in {file}, and is taken once.",
        name = first.name,
        file
    )));
}

fn rename(draft: &mut Draft, used: &mut HashSet<String>, catalog: &Catalog) {
    let plain = valid_name(&draft.name);
    let folder = draft.server.projects.first().and_then(|project| Path::new(project).file_name());
    let program = || word(draft.origin.as_ref().map(|origin| origin.program));
    let longer =
        format!("{plain:.40}-{:.16}", folder.map_or_else(program, |folder| valid_name(&folder.to_string_lossy())));
    let is_free = |name: &String| {
        !used.contains(name)
            && catalog.settings.mcp.get(name.as_str()).is_none_or(|listed| overlap(listed, &draft.server))
    };
    let numbered = (2..).map(|number| format!("{longer}-{number}"));
    let name = [plain.clone(), longer.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
    if name != draft.name {
        let why = if name == plain {
            phrase!(name_is_not_plain, "a name has only ASCII letters, digits, `-` and `_`")
        } else {
            phrase!(name_is_taken, "another has that name")
        };
        draft.warnings.push(Concern::Renamed.because(phrase!(
            import_renamed,
            "It was {name:?}, but {why}.",
            name = draft.name,
            why
        )));
    }
    used.insert(name.clone());
    draft.name = name;
}

fn valid_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    match joined.trim_start_matches(['-', '_']) {
        "" => "server".into(),
        name => format!("{name:.64}"),
    }
}

/// Whether some session would get both servers.
fn overlap(one: &ServerSettings, other: &ServerSettings) -> bool {
    one.projects.is_empty() || other.projects.is_empty() || one.projects.iter().any(|it| other.projects.contains(it))
}

/// The existing server that has the draft's name, even if it was edited since, or else the same settings.
fn listed_as<'a>(draft: &Draft, catalog: &'a Catalog) -> Option<&'a str> {
    let is_same = |listed: &ServerSettings| {
        let mut listed = listed.clone();
        values::replace_secrets(&mut listed, |secret| match catalog.secrets.get(secret) {
            Ok(Some(key)) => EnvValue::Text(key),
            _ => EnvValue::Secret { secret: secret.into() },
        });
        are_alike(&listed, &draft.server)
    };
    let listed = &catalog.settings.mcp;
    let mut similar = listed.iter().filter(|(_, it)| it.command == draft.server.command && overlap(it, &draft.server));
    let found = listed.get_key_value(draft.name.as_str()).or_else(|| similar.find(|(_, it)| is_same(it)));
    found.map(|(name, _)| name.0.as_str())
}
