//! Adds the widget's script tag to an HTML response while it streams.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_compression::tokio::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder};
use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt, stream};
use lol_html::html_content::ContentType;
use lol_html::send::{Element, HtmlRewriter, Settings};
use lol_html::{element, end};
use parking_lot::Mutex;
use tokio::io::AsyncRead;
use tokio_util::io::{ReaderStream, StreamReader};

use super::csp::CspAllowance;
use super::{remove, text};
use crate::base::random;

const ESCAPED_QUOTES: [&str; 4] = ["&#x27;", "&#39;", "&#039;", "&apos;"];

pub fn is_page(response: &Response) -> bool {
    let header = |name| text(response.headers(), name).to_ascii_lowercase();
    let has_body = !response.status().is_redirection() && response.status() != StatusCode::NO_CONTENT;
    has_body
        && header(header::CONTENT_TYPE).starts_with("text/html")
        && !header(header::CONTENT_TYPE).contains("utf-16")
        && !header(header::CONTENT_DISPOSITION).starts_with("attachment")
        && matches!(&*header(header::CONTENT_ENCODING), "" | "identity" | "gzip" | "deflate" | "br")
}

/// `script` is the URL of the widget's loader.
pub fn add_script(response: Response, script: &str) -> Response {
    let (mut head, body) = response.into_parts();
    let csp = CspAllowance { origin: script.split("/widget/").next().unwrap_or_default().into(), nonce: random::id() };
    for (name, policy) in &mut head.headers {
        if name.as_str().starts_with("content-security-policy")
            && let Some(widened) = policy.to_str().ok().and_then(|policy| HeaderValue::try_from(csp.widen(policy)).ok())
        {
            *policy = widened;
        }
    }
    let packed = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
    let plain: Pin<Box<dyn AsyncRead + Send>> =
        match &*text(&head.headers, header::CONTENT_ENCODING).to_ascii_lowercase() {
            "gzip" => Box::pin(GzipDecoder::new(packed)),
            "deflate" => Box::pin(ZlibDecoder::new(packed)),
            "br" => Box::pin(BrotliDecoder::new(packed)),
            _ => Box::pin(packed),
        };
    remove(&mut head.headers, &["content-encoding", "content-length", "etag", "last-modified"]);

    let written = Arc::new(Mutex::new(Vec::new()));
    let sink = written.clone();
    let rewriter = HtmlRewriter::new(settings(script, csp), move |bytes: &[u8]| sink.lock().extend_from_slice(bytes));
    // Each rewritten chunk is sent before the next is read, so a streamed page still streams.
    let chunks = stream::try_unfold((ReaderStream::new(plain), Some(rewriter)), move |(mut page, rewriter)| {
        let written = written.clone();
        async move {
            let Some(mut rewriter) = rewriter else { return io::Result::Ok(None) };
            let rewriter = match page.next().await {
                Some(chunk) => rewriter.write(&chunk?).map(|()| Some(rewriter)),
                None => rewriter.end().map(|()| None),
            };
            let chunk = std::mem::take(&mut *written.lock());
            Ok(Some((chunk, (page, rewriter.map_err(io::Error::other)?))))
        }
    });
    Response::from_parts(head, Body::from_stream(chunks))
}

/// The script goes first, so that it sees the page's earliest errors. Without `crossorigin`, the browser would hide
/// from the page the errors that pass through the script. The tag is ASCII, so the page's encoding doesn't matter.
fn settings(script: &str, csp: CspAllowance) -> Settings<'static, 'static> {
    let tag = format!(r#"<script src="{script}" nonce="{}" crossorigin></script>"#, csp.nonce);
    let is_added = Arc::new(AtomicBool::new(false));
    let once = move || (!is_added.swap(true, Ordering::Relaxed)).then(|| tag.clone());
    let at_end = once.clone();
    Settings::new_send()
        .with_strict(false)
        .append_element_content_handler(element!("*:not(html)", move |first: &mut Element| {
            match once() {
                Some(tag) if first.tag_name() == "head" => first.prepend(&tag, ContentType::Html),
                Some(tag) => first.before(&tag, ContentType::Html),
                None => {}
            }
            Ok(())
        }))
        .append_element_content_handler(element!(
            r#"meta[http-equiv="content-security-policy" i]"#,
            move |meta: &mut Element| {
                // React escapes quotes as character references, whose `;` would be taken for the end of a directive.
                let policy = meta.get_attribute("content").unwrap_or_default();
                let policy = ESCAPED_QUOTES.iter().fold(policy, |policy, quote| policy.replace(quote, "'"));
                Ok(meta.set_attribute("content", &csp.widen(&policy))?)
            }
        ))
        .append_document_content_handler(end!(move |end| {
            at_end().into_iter().for_each(|tag| end.append(&tag, ContentType::Html));
            Ok(())
        }))
}
