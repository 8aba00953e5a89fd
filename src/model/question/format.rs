//! The formats that ACP and MCP define for a form's text field. Any other format takes any text.

use std::sync::LazyLock;

use regex::Regex;

/// Jiff also reads the looser forms of ISO 8601, which an agent that asked for RFC 3339 may not.
static DATE_TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$").expect("the pattern is valid")
});

pub fn allows(format: Option<&str>, text: &str) -> bool {
    let is_one_word = !text.contains(|c: char| c.is_whitespace() || c.is_control());
    match format {
        Some("email") => is_one_word && is_email(text),
        Some("uri") => is_one_word && url::Url::parse(text).is_ok(),
        Some("date") => is_date_time(&format!("{text}T00:00:00Z")),
        Some("date-time") => is_date_time(text),
        _ => true,
    }
}

pub fn description(format: Option<&str>) -> &'static str {
    match format {
        Some("email") => "an email address",
        Some("uri") => "an address such as https://example.com",
        Some("date") => "a date such as 2027-01-31",
        Some("date-time") => "a time such as 2027-01-31T09:30:00Z",
        _ => "text",
    }
}

fn is_date_time(text: &str) -> bool {
    DATE_TIME.is_match(text) && text.parse::<jiff::Timestamp>().is_ok()
}

fn is_email(text: &str) -> bool {
    let is_dotted = |text: &str, marks: &str| {
        text.split('.').all(|part| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || marks.contains(c)))
    };
    text.split_once('@').is_some_and(|(name, domain)| is_dotted(name, "!#$%&'*+-/=?^_`{|}~") && is_dotted(domain, "-"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_format_takes_only_its_own_texts() {
        for (format, good, bad) in [
            ("email", "a.b+c@d-e.kr 길동@회사.한국", "a a@ @b a@b@c a@b..c <a@b.c>"),
            ("uri", "https://a.example/b?c urn:isbn:1", "a.example /b https://"),
            ("date", "2028-02-29", "2027-02-29 20270101 2027-1-1 2027-01-01T00:00:00Z"),
            (
                "date-time",
                "2027-01-31T09:30:00.000Z 2027-01-31t09:30:00+09:00",
                "2027-01-31T09:30Z 2027-01-31T25:00:00Z",
            ),
        ] {
            good.split(' ').for_each(|text| assert!(super::allows(Some(format), text), "{text}"));
            bad.split(' ').for_each(|text| assert!(!super::allows(Some(format), text), "{text}"));
        }
    }
}
