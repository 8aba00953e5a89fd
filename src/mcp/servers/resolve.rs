//! Resolving a server's setting to its text, and masking the keys in it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{key_detection, values};
use crate::base::refusal::Fault;
use crate::base::text::json_spelling;
use crate::config::{EnvValue, Secrets};
use crate::process::Mask;

const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Returns the text that `value` stands for, and adds its keys to `mask`. `name` is the setting's name.
pub async fn reveal(secrets: &Secrets, name: &str, value: &EnvValue, mask: &mut Mask) -> Result<String, Fault> {
    let mut whole = String::new();
    for part in values::parts(value) {
        let text = secrets.value(name, part).await?;
        match part {
            EnvValue::Secret { .. } => hide(text.trim(), mask),
            EnvValue::Variable { env } => hide_keys_in(env, &text, mask),
            _ => {}
        }
        whole += &text;
    }
    hide_keys_in(name, &whole, mask);
    Ok(whole)
}

/// Adds to `mask` the keys in the value of the variable, header or option `name`.
pub fn hide_keys_in(name: &str, text: &str, mask: &mut Mask) {
    key_detection::certain_keys(name, text).for_each(|span| hide(&text[span.range], mask));
}

/// Also masks the key's JSON and URL encodings, because results often quote JSON or a URL.
fn hide(key: &str, mask: &mut Mask) {
    let in_json = json_spelling(key);
    let in_url = utf8_percent_encode(key, RESERVED_IN_URLS).to_string();
    let mut spellings = vec![key, &in_json, &in_url];
    spellings.dedup();
    spellings.into_iter().for_each(|spelling| mask.add(spelling));
}
