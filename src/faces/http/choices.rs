//! The agents, options, folders and branches that a new session can choose from.

use std::path::Path;

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::agents::described;
use super::extract::{Id, Query};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::base::limits;
use crate::base::phrase::{Phrase, Wording, phrase};
use crate::base::refusal::{Code, blocking};
use crate::model::event::{Leash, SessionOption};
use crate::model::question::Choice;
use crate::session::agents::{Agent, default_folder, existing_folder};
use crate::store::devices::Scope;
use crate::store::sessions;
use crate::workspace::refs::Branches;
use crate::workspace::root_of;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentList {
    pub agents: Vec<Agent>,
    /// The error in `config.toml`, if its latest version could not be loaded.
    #[schema(required)]
    pub config_error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_error_wording: Option<Wording>,
}

#[utoipa::path(get, path = "/v1/agents", responses((status = 200, body = AgentList)))]
pub async fn agents(app: State, caller: Caller) -> ApiResult<Json<AgentList>> {
    let mut agents = described(&app.sessions.agents, Some(&app.store)).await?;
    // A command may hold a key that we don't recognise.
    agents.iter_mut().filter(|_| caller.scope == Scope::View).for_each(|agent| agent.command = None);
    let error = app.config.error();
    let config_error_wording = error.as_ref().and_then(Phrase::wording);
    Ok(Json(AgentList { agents, config_error: error.map(Into::into), config_error_wording }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OptionQuery {
    /// Starts the agent briefly to ask it, even if an earlier session has told its options.
    refresh: Option<bool>,
}

/// A mode, a model or another setting that a new session can be given.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct AgentOption {
    pub id: String,
    pub name: String,
    #[schema(required)]
    pub category: Option<String>,
    pub choices: Vec<Choice>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OptionList {
    pub options: Vec<AgentOption>,
}

#[utoipa::path(
    get, path = "/v1/agents/{id}/options", params(("id" = String, Path), OptionQuery),
    responses((status = 200, body = OptionList))
)]
pub async fn agent_options(app: State, Id(id): Id, Query(how): Query<OptionQuery>) -> ApiResult<Json<OptionList>> {
    // The values are left out, as they are another session's.
    let offer = |SessionOption { id, name, category, choices, .. }| AgentOption { id, name, category, choices };
    let options = app.sessions.options.list(&id, how.refresh == Some(true)).await?;
    Ok(Json(OptionList { options: options.into_iter().map(offer).collect() }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FolderQuery {
    /// The folder to list. By default, it is the user's home.
    path: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Folders {
    path: String,
    #[schema(required)]
    parent: Option<String>,
    /// The names of the first 1,000 folders in `path`, without the hidden ones.
    folders: Vec<String>,
    recent: Vec<String>,
    /// Whether `path` is in a git repository.
    git: bool,
}

#[utoipa::path(get, path = "/v1/folders", params(FolderQuery), responses((status = 200, body = Folders)))]
pub async fn folders(app: State, Query(which): Query<FolderQuery>) -> ApiResult<Json<Folders>> {
    let mut recent = app.store.read(sessions::recent_folders).await?;
    let scratch = app.sessions.agents.demo_folder.clone();
    // Listing a folder on a network drive can be slow.
    let listing = blocking(move || {
        recent.retain(|folder| Path::new(folder) != scratch && Path::new(folder).is_dir());
        let path = existing_folder(&which.path.unwrap_or_else(default_folder))?;
        let entries = path.read_dir().map_err(|error| {
            Code::Invalid.because(phrase!(
                cant_read_folder,
                "Can't read {path:?}: {error}.",
                path = path.display(),
                error
            ))
        })?;
        let names =
            entries.flatten().filter(|entry| entry.path().is_dir()).filter_map(|it| it.file_name().into_string().ok());
        let mut folders: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        folders.sort_by_cached_key(|name| name.to_lowercase());
        folders.truncate(limits::PAGE);
        let text = |path: &Path| path.to_string_lossy().into_owned();
        Ok(Json(Folders {
            path: text(&path),
            parent: path.parent().map(text),
            folders,
            recent,
            git: root_of(&path).is_some(),
        }))
    });
    listing.await
}

#[derive(Serialize, ToSchema)]
pub struct UsedFolders {
    folders: Vec<String>,
}

/// Lists the projects that have a session which is not archived, up to 1,000. A worktree counts as its project.
#[utoipa::path(get, path = "/v1/folders/used", responses((status = 200, body = UsedFolders)))]
pub async fn used_folders(app: State) -> ApiResult<Json<UsedFolders>> {
    Ok(Json(UsedFolders { folders: app.store.read(sessions::used_folders).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BranchQuery {
    /// A folder in the repository.
    path: String,
}

#[derive(Serialize, ToSchema)]
pub struct RepositoryChoices {
    #[serde(flatten)]
    branches: Branches,
    /// The leash that a person last chose for a new session in this repository. It is only a default for a form.
    leash: Leash,
}

/// Lists at most 1,000 local and 1,000 remote-tracking branches.
#[utoipa::path(get, path = "/v1/branches", params(BranchQuery), responses((status = 200, body = RepositoryChoices)))]
pub async fn branches(
    app: State,
    Query(BranchQuery { path }): Query<BranchQuery>,
) -> ApiResult<Json<RepositoryChoices>> {
    let root = root_of(&existing_folder(&path)?);
    let root =
        root.ok_or_else(|| Code::Invalid.because(phrase!(not_in_git, "{path} is not in a git repository.", path)))?;
    let listed = Branches::of(&root).await;
    let mut all = listed.map_err(|error| {
        Code::Conflict.because(phrase!(cant_list_branches, "Can't list the branches: {error}.", error))
    })?;
    all.local.truncate(limits::PAGE);
    all.remote.truncate(limits::PAGE);
    Ok(Json(RepositoryChoices { branches: all, leash: app.sessions.remembered_leash(&root)? }))
}
