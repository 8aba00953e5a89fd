//! Ids, tokens and codes, from the system's random source.

/// Crockford's alphabet: nothing in it is mistaken for something else when typed.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// Five random bits a character.
pub fn chars(length: usize) -> String {
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).expect("the system has a random source");
    bytes.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
}

pub fn id() -> String {
    chars(20)
}

/// From 0 to 1.
pub fn fraction() -> f64 {
    f64::from(getrandom::u32().expect("the system has a random source")) / f64::from(u32::MAX)
}
