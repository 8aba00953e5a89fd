//! `mcp-remote`, behind which a program that speaks only stdio keeps its remote servers.

use std::collections::BTreeMap;

use crate::mcp::servers::{packages, values};

pub struct Remote {
    pub url: String,
    pub headers: BTreeMap<String, String>,
    /// The wrapper's variables that went into no header.
    pub unused: Vec<String>,
}

/// None where the wrapper does what we can't: it then stays, as a local server.
pub fn unwrap(words: &[String], env: &BTreeMap<String, String>) -> Option<Remote> {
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
            // The port of its own sign-in.
            _ => _ = arg.parse::<u16>().ok()?,
        }
    }
    let mut unused = Vec::new();
    for (name, value) in env {
        let form = format!("${{{name}}}");
        unused.extend((!headers.values().any(|header| header.contains(&form))).then(|| name.clone()));
        headers.values_mut().for_each(|header| *header = header.replace(&form, value));
    }
    Some(Remote { url: url?, headers, unused })
}

/// By the path at which nearly every such server is.
pub fn is_sse(url: &str) -> bool {
    url.split(['?', '#']).next().is_some_and(|path| path.trim_end_matches('/').ends_with("/sse"))
}
