//! Ids, tokens and codes, from the system's random source.

/// Crockford's Base32 alphabet, which leaves out the letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// A random string with five bits of entropy per character.
pub fn chars(length: usize) -> String {
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).expect("the system has a random source");
    bytes.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
}

pub fn id() -> String {
    chars(20)
}

/// A random number from 0 to 1, inclusive.
pub fn fraction() -> f64 {
    f64::from(getrandom::u32().expect("the system has a random source")) / f64::from(u32::MAX)
}
