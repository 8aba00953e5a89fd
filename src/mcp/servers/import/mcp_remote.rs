//! Finding the remote server behind `mcp-remote`, a wrapper used by programs that speak only stdio.

use std::collections::BTreeMap;

use crate::mcp::servers::{packages, values};

pub struct WrappedServer {
    pub url: String,
    pub headers: BTreeMap<String, String>,
    /// The wrapper's variables that no header uses.
    pub unused: Vec<String>,
}

/// Returns `None` unless the command is `mcp-remote` with options that Longleash supports. Any other stays local.
pub fn unwrap(words: &[String], env: &BTreeMap<String, String>) -> Option<WrappedServer> {
    let is_wrapper = |word: &str| values::program_name(word).split('@').next() == Some("mcp-remote");
    let is_run = is_wrapper(words.first()?) || packages::in_words(words).iter().any(|it| is_wrapper(&it.spec));
    let at = words.iter().rposition(|word| is_wrapper(word) && !values::is_url(word)).filter(|_| is_run)?;
    let (mut url, mut headers, mut args) = (None, BTreeMap::new(), words[at + 1..].iter());
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--header" => {
                let (name, value) = args.next()?.split_once(':')?;
                headers.insert(name.trim().to_owned(), value.trim().to_owned());
            }
            "--transport" => _ = args.next().filter(|transport| transport.starts_with("http"))?,
            "--allow-http" | "--debug" | "--silent" => {}
            _ if values::is_url(arg) && url.is_none() && !is_sse(arg) => url = Some(arg.clone()),
            // A number is the port of the wrapper's own OAuth callback.
            _ => _ = arg.parse::<u16>().ok()?,
        }
    }
    let mut unused = Vec::new();
    for (name, value) in env {
        let form = format!("${{{name}}}");
        unused.extend((!headers.values().any(|header| header.contains(&form))).then(|| name.clone()));
        headers.values_mut().for_each(|header| *header = header.replace(&form, value));
    }
    Some(WrappedServer { url: url?, headers, unused })
}

/// Guesses the old SSE transport from the path that nearly all such servers use.
pub fn is_sse(url: &str) -> bool {
    url.split(['?', '#']).next().is_some_and(|path| path.trim_end_matches('/').ends_with("/sse"))
}
