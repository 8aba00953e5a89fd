//! Getting a server's lists of tools, prompts and resources, from a cache where possible.

use std::sync::Arc;

use rmcp::model::{ClientRequest, CustomRequest};
use serde_json::json;

use super::cache::{ListPage, PageKey};
use super::error::UpstreamError;
use super::profile::ClientProfile;
use super::tools::{ToolList, unreadable_list};
use super::upstream::Upstream;
use crate::base::phrase::phrase;

const MAX_TOOL_PAGES: usize = 100;

impl Upstream {
    pub(super) async fn page(
        self: &Arc<Self>,
        profile: &ClientProfile,
        key: PageKey,
    ) -> Result<ListPage, UpstreamError> {
        let private = self.last_connection(profile).and_then(|connection| connection.router.private_lists.get(&key));
        if let Some(page) = private.or_else(|| self.server.public_lists.get(&key)) {
            return Ok(page);
        }
        let connection = self.connect(profile).await?;
        let (private, public) = (&connection.router.private_lists, &self.server.public_lists);
        let (private_version, public_version) = (private.version(), public.version());
        let params = key.1.as_ref().map_or_else(|| json!({}), |cursor| json!({"cursor": cursor}));
        let request = ClientRequest::CustomRequest(CustomRequest::new(key.0, Some(params)));
        let page = ListPage::new(connection.fetch(request).await?.into());
        match page.is_public() {
            true => public.put(key, page.clone(), public_version),
            false => private.put(key, page.clone(), private_version),
        }
        Ok(page)
    }

    /// The tools of all pages, no older than the server allows.
    pub async fn tools(self: &Arc<Self>, profile: &ClientProfile) -> Result<Arc<ToolList>, UpstreamError> {
        let version = self.last_or_connect(profile).await?.router.private_lists.version();
        let mut pages = vec![self.page(profile, ("tools/list", None)).await?];
        while let Some(cursor) =
            pages.last().and_then(|page| page.result["nextCursor"].as_str()).filter(|it| !it.is_empty())
        {
            if pages.len() == MAX_TOOL_PAGES {
                return Err(unreadable_list(phrase!(
                    too_many_pages,
                    "it has more than {max_tool_pages} pages",
                    max_tool_pages = MAX_TOOL_PAGES
                )));
            }
            pages.push(self.page(profile, ("tools/list", Some(cursor.into()))).await?);
        }
        let connection = self.last_or_connect(profile).await?;
        if let Some(last) = connection.tools.lock().clone().filter(|last| last.is_built_from(&pages, version)) {
            return Ok(last);
        }
        let tools = Arc::new(ToolList::build(&self.server, pages, version).await?);
        *connection.tools.lock() = Some(tools.clone());
        Ok(tools)
    }

    /// The list by which to judge a call of the tool `name`. It may be older than the server allows, because many
    /// servers allow no caching at all, and each call would then cost a `tools/list` too.
    pub(super) async fn tools_for_call(
        self: &Arc<Self>,
        profile: &ClientProfile,
        name: &str,
    ) -> Result<Arc<ToolList>, UpstreamError> {
        let connection = self.connect(profile).await?;
        let (last, version) = (connection.tools.lock().clone(), connection.router.private_lists.version());
        match last.filter(|last| last.is_recent(version) && last.get(name).is_some()) {
            Some(last) => Ok(last),
            None => self.tools(profile).await,
        }
    }
}
