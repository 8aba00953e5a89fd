//! Serving the web app's files, which `build.rs` bundles into the binary.

use std::sync::LazyLock;

use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Response};
use rust_embed::Embed;

use super::ApiResult;
use crate::base::phrase::phrase;
use crate::base::refusal::Code;

#[derive(Embed)]
#[folder = "$WEB_DIST"]
struct Files;

/// Identifies this build of the app. Hashing `index.html` is enough, as it names the other files by their hashes.
pub static BUILD: LazyLock<String> = LazyLock::new(|| {
    let hash = Files::get("index.html").map(|page| page.metadata.sha256_hash()).unwrap_or_default();
    format!("{}+{}", crate::base::VERSION, data_encoding::HEXLOWER.encode(&hash[..6]))
});

/// Whether `path` is one of the widget's scripts. They hold nothing private, so a page of any origin may load them.
pub fn is_for_any_page(path: &str) -> bool {
    path.starts_with("/widget/") && path.trim_end_matches(".map").ends_with(".js") && !path.contains("..")
}

pub async fn serve(uri: Uri, headers: HeaderMap) -> ApiResult<Response> {
    let shared = is_for_any_page(uri.path())
        .then_some([("access-control-allow-origin", "*"), ("cross-origin-resource-policy", "cross-origin")]);
    let path = Some(uri.path().trim_start_matches('/')).filter(|path| !path.is_empty());
    Ok((shared, file(path.unwrap_or("index.html"), &headers)?).into_response())
}

pub fn file(path: &str, headers: &HeaderMap) -> ApiResult<Response> {
    let file = Files::get(path).ok_or_else(|| {
        Code::NotFound.because(phrase!(no_such_route, "There is no such route. docs/api.md lists them."))
    })?;
    let takes_brotli =
        headers.get(header::ACCEPT_ENCODING).and_then(|it| it.to_str().ok()).is_some_and(|it| it.contains("br"));
    let packed = Files::get(&format!("{path}.br")).filter(|_| takes_brotli);
    let caching = if path.starts_with("assets/") { "max-age=31536000, immutable" } else { "no-cache" };
    let headers = [
        (header::CONTENT_TYPE, file.metadata.mimetype().to_owned()),
        (header::CACHE_CONTROL, caching.to_owned()),
        (header::VARY, "Accept-Encoding".to_owned()),
    ];
    let encoding = packed.is_some().then_some([(header::CONTENT_ENCODING, "br")]);
    Ok((headers, encoding, packed.unwrap_or(file).data).into_response())
}
