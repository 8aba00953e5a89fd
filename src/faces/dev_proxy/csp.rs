//! Widens a page's content security policy just enough to allow the widget's script and frame.

#[derive(Clone)]
pub struct CspAllowance {
    /// The daemon's origin.
    pub origin: String,
    /// The nonce on the widget's script tag. Modules that the script imports inherit it.
    pub nonce: String,
}

impl CspAllowance {
    /// Widens each of the comma-separated policies in a header, because the browser enforces them all.
    pub fn widen(&self, policies: &str) -> String {
        policies.split(',').map(|policy| self.widen_one(policy)).collect::<Vec<_>>().join(", ")
    }

    fn widen_one(&self, policy: &str) -> String {
        let mut directives: Vec<String> =
            policy.split(';').map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect();
        // Use a nonce only under 'strict-dynamic', which ignores hosts. Elsewhere it would disable 'unsafe-inline'.
        allow(&mut directives, ["script-src-elem", "script-src", "default-src"], |sources| {
            match sources.iter().any(|source| source.eq_ignore_ascii_case("'strict-dynamic'")) {
                true => format!("'nonce-{}'", self.nonce),
                false => format!("{}/widget/", self.origin),
            }
        });
        allow(&mut directives, ["frame-src", "child-src", "default-src"], |_| format!("{}/widget/", self.origin));
        directives.join("; ")
    }
}

/// Adds a source to the directive `chain[0]`. The rest of `chain` are its fallbacks, in order: they are never changed,
/// but their sources are copied if the policy lacks `chain[0]`.
fn allow(directives: &mut Vec<String>, chain: [&str; 3], source: impl Fn(&[&str]) -> String) {
    let find = |name: &str| {
        directives
            .iter()
            .position(|it| it.split_ascii_whitespace().next().is_some_and(|it| it.eq_ignore_ascii_case(name)))
    };
    let Some(governing) = chain.into_iter().find_map(find) else { return };
    let sources = directives[governing].split_ascii_whitespace().skip(1);
    let sources: Vec<_> = sources.filter(|source| !source.eq_ignore_ascii_case("'none'")).collect();
    let widened = [&chain[..1], &sources, &[&source(&sources)]].concat().join(" ");
    match find(chain[0]) {
        Some(own) => directives[own] = widened,
        None => directives.push(widened),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policy_gains_our_script_and_frame_and_no_more() {
        let allowance = CspAllowance { origin: "D".into(), nonce: "N".into() };
        for (before, after) in [
            ("img-src 'self'", "img-src 'self'"),
            ("default-src 'none';", "default-src 'none'; script-src-elem D/widget/; frame-src D/widget/"),
            ("script-src 'unsafe-inline'", "script-src 'unsafe-inline'; script-src-elem 'unsafe-inline' D/widget/"),
            ("Script-Src-Elem 'nonce-a' 'strict-dynamic'", "script-src-elem 'nonce-a' 'strict-dynamic' 'nonce-N'"),
            ("frame-src 'none', child-src a", "frame-src D/widget/, child-src a; frame-src a D/widget/"),
        ] {
            assert_eq!(allowance.widen(before), after);
        }
    }
}
