//! Encrypts a Web Push message so that only the subscribed browser can read it: RFC 8291, in the format of RFC 8188.

use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::agreement::{self, ECDH_P256, ParsedPublicKey, ParsedPublicKeyFormat, PrivateKey, UnparsedPublicKey};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::hkdf::{HKDF_SHA256, Salt};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};

/// A message is always one record. Push services need not accept a body that is larger than this.
const RECORD_BYTES: u32 = 4096;
const LAST_RECORD_MARK: u8 = 2;

pub struct BrowserKeys {
    public: ParsedPublicKey,
    auth: [u8; 16],
}

impl BrowserKeys {
    /// Takes a subscription's two keys in base64url. Returns `None` if either is malformed.
    pub fn parse(p256dh: &str, auth: &str) -> Option<Self> {
        let public = ParsedPublicKey::try_from(UnparsedPublicKey::new(&ECDH_P256, decode(p256dh)?)).ok()?;
        let auth = decode(auth)?.try_into().ok()?;
        // The content key is derived from these bytes, and the browser derives it from the uncompressed form.
        (public.format() == ParsedPublicKeyFormat::Uncompressed).then_some(Self { public, auth })
    }

    pub fn encrypt(&self, message: &[u8]) -> Result<Vec<u8>, Unspecified> {
        let mut salt = [0; 16];
        aws_lc_rs::rand::fill(&mut salt)?;
        self.encrypt_with(&PrivateKey::generate(&ECDH_P256)?, &salt, message)
    }

    /// `sender` and `salt` determine the key and the nonce, so they must be new for each message.
    fn encrypt_with(&self, sender: &PrivateKey, salt: &[u8], message: &[u8]) -> Result<Vec<u8>, Unspecified> {
        let sender_public = sender.compute_public_key()?;
        let sender_public = sender_public.as_ref();
        let info = [b"WebPush: info\0", self.public.as_ref(), sender_public].concat();
        let secret = agreement::agree(sender, self.public.clone(), Unspecified, |it| hkdf(&self.auth, it, &info))?;
        let key = UnboundKey::new(&AES_128_GCM, &hkdf(salt, &secret, b"Content-Encoding: aes128gcm\0")?[..16])?;
        let nonce = Nonce::try_assume_unique_for_key(&hkdf(salt, &secret, b"Content-Encoding: nonce\0")?[..12])?;

        let mut record = [message, &[LAST_RECORD_MARK]].concat();
        LessSafeKey::new(key).seal_in_place_append_tag(nonce, Aad::empty(), &mut record)?;
        Ok([salt, &RECORD_BYTES.to_be_bytes(), &[sender_public.len() as u8], sender_public, &record].concat())
    }
}

fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64.decode(text.trim_end_matches('=')).ok()
}

/// HKDF with SHA-256. A shorter output is by definition a prefix of this one.
fn hkdf(salt: &[u8], secret: &[u8], info: &[u8]) -> Result<[u8; 32], Unspecified> {
    let mut output = [0; 32];
    Salt::new(HKDF_SHA256, salt).extract(secret).expand(&[info], HKDF_SHA256)?.fill(&mut output)?;
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLIC: &str = "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4";
    const AUTH: &str = "BTBZMqHH6r4Tts7J_aSIgg";

    #[test]
    fn the_example_in_rfc_8291_is_reproduced() {
        let sender = decode("yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw").unwrap();
        let sender = PrivateKey::from_private_key(&ECDH_P256, &sender).unwrap();
        let (browser, salt) = (BrowserKeys::parse(PUBLIC, AUTH).unwrap(), decode("DGv6ra1nlYgDCS1FRnbzlw").unwrap());
        assert_eq!(
            BASE64.encode(browser.encrypt_with(&sender, &salt, b"When I grow up, I want to be a watermelon").unwrap()),
            "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6P\
             Bru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN"
        );
    }

    #[test]
    fn a_point_that_is_not_on_the_curve_is_refused() {
        assert!(BrowserKeys::parse(&PUBLIC.replace("xsr", "xxx"), AUTH).is_none());
    }
}
