//! What the fuzzers in `.fuzz/` call. Each takes any bytes, and panics if a rule of its parser is broken.

pub use crate::agent::claude::fuzz::claude_driver;
pub use crate::agent::fuzz::line_peer;
pub use crate::network::relay::fuzz::relay_handshake;
pub use crate::policy::fuzz::command_policy;

/// A quick version of the fuzzers: each target runs on its seeds, and on reproducible random splices of them.
#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{RngSeed, TestRunner};

    fn splice(name: &str, target: fn(&[u8])) {
        let folder = std::fs::read_dir(format!("{}/.fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let mut seeds = Vec::from_iter(folder.map(|file| std::fs::read(file.unwrap().path()).unwrap()));
        seeds.sort();
        seeds.iter().for_each(|seed| target(seed));

        let edit = (any::<[Index; 2]>(), 0..12usize, select(seeds.clone()), 0..24usize);
        let config = ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            cases: 1000,
            failure_persistence: None,
            ..Default::default()
        };
        let inputs = (select(seeds), prop::collection::vec(edit, 1..4));
        let outcome = TestRunner::new(config).run(&inputs, |(mut input, edits)| {
            for ([at, from], removed, other, added) in edits {
                let at = at.index(input.len() + 1);
                let piece = other.iter().skip(from.index(other.len())).take(added).copied();
                input.splice(at..input.len().min(at + removed), piece);
            }
            target(&input);
            Ok(())
        });
        outcome.unwrap();
    }

    #[test]
    fn line_peer() {
        splice("line_peer", super::line_peer);
    }

    #[test]
    fn claude_driver() {
        splice("claude_driver", super::claude_driver);
    }

    #[test]
    fn command_policy() {
        splice("command_policy", super::command_policy);
    }

    #[test]
    fn relay_handshake() {
        splice("relay_handshake", super::relay_handshake);
    }
}
