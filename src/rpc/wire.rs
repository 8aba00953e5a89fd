//! Building JSON-RPC messages, and finding them in a line among whatever else a program prints.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value, json};

use crate::base::refusal::{Code, Refusal};
use crate::base::text::{clip, inert_json, mend_surrogates, uncoloured};

/// Not part of JSON-RPC itself. ACP and MCP both use it for a resource that does not exist.
pub const NOT_FOUND: i64 = -32002;
pub const INTERNAL_ERROR: i64 = -32603;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const PARSE_ERROR: i64 = -32700;

/// Why a request that we received failed. It is sent as the response's error.
#[derive(Clone)]
pub struct RequestError {
    code: i64,
    message: String,
}

impl RequestError {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(INTERNAL_ERROR, message)
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub fn method_not_found() -> Self {
        Self::new(METHOD_NOT_FOUND, "Method not found")
    }
}

impl From<anyhow::Error> for RequestError {
    fn from(error: anyhow::Error) -> Self {
        let code = match error.downcast_ref::<Refusal>().map(|refusal| refusal.code) {
            Some(Code::NotFound) => NOT_FOUND,
            Some(Code::Invalid | Code::TooLarge) => INVALID_PARAMS,
            _ => INTERNAL_ERROR,
        };
        Self::new(code, format!("{error:#}"))
    }
}

pub fn request(id: u64, method: &str, params: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub fn notification(method: &str, params: &Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn reply(id: &Value, result: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn refusal(id: &Value, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

pub fn response(id: &Value, outcome: Result<Value, RequestError>) -> Value {
    outcome.map_or_else(|error| refusal(id, error.code, &error.message), |result| reply(id, &result))
}

/// Removes null fields at any depth. ACP allows null for an absent field, but some programs take it for a value. Use
/// this only on JSON that we build ourselves: in a tool's input or output, a null is data.
pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let stated = fields.into_iter().filter(|(_, value)| !value.is_null());
            stated.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        plain => plain,
    }
}

pub fn encode(message: &Value) -> String {
    inert_json(message.to_string()) + "\n"
}

#[derive(Debug)]
pub enum Incoming {
    Request {
        id: Value,
        method: String,
        params: Box<RawValue>,
    },
    Notification {
        method: String,
        params: Box<RawValue>,
    },
    Response(Response),
    /// The first characters of some text that is not a JSON-RPC message.
    Noise(String),
    /// A line that exceeds the size limit, and is skipped.
    TooLong,
}

#[derive(Debug)]
pub struct Response {
    pub id: Value,
    pub outcome: Result<Value, RpcError>,
}

/// The error object of a response that we received, unchanged.
#[derive(Debug)]
pub struct RpcError(Value);

impl RpcError {
    pub fn code(&self) -> Option<i64> {
        self.0["code"].as_i64()
    }

    pub fn data(&self) -> &Value {
        &self.0["data"]
    }

    pub fn well_formed(&self) -> Option<&Value> {
        (i32::try_from(self.code()?).is_ok() && self.0["message"].is_string()).then_some(&self.0)
    }
}

impl std::fmt::Display for RpcError {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        // The cause often sits in `data`, behind "Internal error".
        let text = match (self.0["message"].as_str(), &self.0["data"]) {
            (Some(message), Value::Null) => message.to_owned(),
            (Some(message), data) => format!("{message}: {data}"),
            (None, _) => self.0.to_string(),
        };
        out.write_str(&clip(&text, 2000))
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    /// Required, so that a JSON log line with an `id` or a `method` is not taken for a message.
    #[serde(borrow, rename = "jsonrpc")]
    _version: Cow<'a, str>,
    id: Option<Value>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Value>,
    error: Option<Value>,
}

impl Envelope<'_> {
    fn open(self) -> Option<Incoming> {
        let params = || self.params.unwrap_or_default();
        Some(match (self.method, self.id) {
            (Some(method), Some(id)) => Incoming::Request { id, method, params: params() },
            (Some(method), None) => Incoming::Notification { method, params: params() },
            (None, Some(id)) => {
                let result = self.result.unwrap_or_else(|| json!({}));
                Incoming::Response(Response { id, outcome: self.error.map(RpcError).map_or(Ok(result), Err) })
            }
            (None, None) => return None,
        })
    }
}

/// Finds every message in a line, and the noise around them.
pub fn decode(line: &[u8], found: &mut impl Extend<Incoming>) {
    // `from_utf8` is several times as fast as `from_utf8_lossy`, so it is tried first.
    let line = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    let line = mend_surrogates(&line);
    let (mut noise_from, mut search_from) = (0, 0);
    // Bounds the bytes that failed parses may read. A line of unclosed braces would otherwise take quadratic time.
    let mut allowance = 4 * line.len() + (1 << 20);
    while let Some(start) = line[search_from..].find('{').map(|offset| search_from + offset) {
        if let Ok((envelope, length)) = leading::<Envelope>(&line[start..])
            && let Some(message) = envelope.open()
        {
            found.extend(noise(&line[noise_from..start]).into_iter().chain([message]));
            (noise_from, search_from) = (start + length, start + length);
            continue;
        }
        match leading::<IgnoredAny>(&line[start..]) {
            // Other JSON is skipped whole: a message quoted in a log entry is not being sent.
            Ok((_, length)) => search_from = start + length,
            Err(read) if read < allowance => (search_from, allowance) = (start + 1, allowance - read),
            Err(_) => break,
        }
    }
    found.extend(noise(&line[noise_from..]));
}

/// Parses the value at the start of `text`, and returns it with its length. The error is how far the parser got.
fn leading<'a, T: Deserialize<'a>>(text: &'a str) -> Result<(T, usize), usize> {
    let mut values = Deserializer::from_str(text).into_iter();
    let value = values.next().ok_or(0_usize)?.map_err(|error| error.column())?;
    Ok((value, values.byte_offset()))
}

fn noise(text: &str) -> Option<Incoming> {
    if text.is_empty() {
        return None;
    }
    let plain = uncoloured(&clip(text, 4000));
    (!plain.trim().is_empty()).then(|| Incoming::Noise(clip(plain.trim(), 500)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn methods(line: &[u8]) -> Vec<String> {
        let mut found = Vec::new();
        decode(line, &mut found);
        let method = |incoming| match incoming {
            Incoming::Notification { method, .. } => Some(method),
            _ => None,
        };
        found.into_iter().filter_map(method).collect()
    }

    #[test]
    fn json_that_is_no_message_is_noise() {
        for line in [r#"{"method":"GET"}"#, r#"["2.0",null,"a"]"#, r#"{"sent":{"jsonrpc":"2.0","method":"a"}}"#] {
            assert_eq!(methods(line.as_bytes()), [""; 0]);
        }
    }

    #[test]
    fn a_line_of_unclosed_braces_is_given_up() {
        assert_eq!(methods(r#"{"a":"#.repeat(200_000).as_bytes()), [""; 0]);
    }

    fn junk() -> impl Strategy<Value = Vec<u8>> {
        let piece = prop::sample::select(
            [
                &b"{"[..],
                b"{}",
                b"{\"a\":",
                b"\"",
                b"\\",
                b"\\ud83d",
                b"\x1b[0m",
                b"\xff",
                b"\xe2\x82",
                b"[",
                b"log",
                b"\r",
            ]
            .to_vec(),
        );
        prop::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn noise_costs_no_message(parts in prop::collection::vec((junk(), any::<String>()), 0..4), last in junk()) {
            let mut line = Vec::new();
            for (junk, method) in &parts {
                line.extend(junk);
                line.extend(serde_json::json!({"jsonrpc": "2.0", "method": method}).to_string().bytes());
            }
            line.extend(last);
            prop_assert_eq!(methods(&line), parts.into_iter().map(|(_, method)| method).collect::<Vec<_>>());
        }
    }
}
