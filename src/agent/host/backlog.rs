//! The frames that a host keeps until a daemon has them on record.

use std::collections::VecDeque;

/// The memory that stays reserved after a burst.
const SPARE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Backlog {
    bytes: Vec<u8>,
    /// The length of each frame in `bytes`.
    lengths: VecDeque<usize>,
    /// The number of the last frame that is no longer kept.
    dropped: u64,
    /// How many of `bytes` the attached daemon has been sent.
    sent: usize,
}

impl Backlog {
    pub fn last_number(&self) -> u64 {
        self.dropped + self.lengths.len() as u64
    }

    pub fn push(&mut self, frame: &[u8]) {
        self.bytes.extend_from_slice(frame);
        self.lengths.push_back(frame.len());
    }

    pub fn kept(&self) -> &[u8] {
        &self.bytes
    }

    pub fn unsent(&self) -> &[u8] {
        &self.bytes[self.sent..]
    }

    pub fn mark_sent(&mut self, length: usize) {
        self.sent += length;
    }

    pub fn drop_through(&mut self, number: u64) {
        let count = number.clamp(self.dropped, self.last_number()) - self.dropped;
        let length = self.lengths.drain(..count as usize).sum();
        self.bytes.drain(..length);
        self.bytes.shrink_to(SPARE_BYTES.max(2 * self.bytes.len()));
        (self.dropped, self.sent) = (self.dropped + count, self.sent.saturating_sub(length));
    }

    /// Begins again after the frame `handled`, for a new daemon. Returns false if the frames from there are gone.
    pub fn resume_after(&mut self, handled: u64) -> bool {
        let is_possible = (self.dropped..=self.last_number()).contains(&handled);
        if is_possible {
            self.drop_through(handled);
            self.sent = 0;
        }
        is_possible
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn daemons_that_end_at_any_byte_get_each_frame_once_between_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut backlog, mut handled, mut received) = (Backlog::default(), 0, Vec::new());
        for _ in 0..20_000 {
            match random.u8(..10) {
                0..3 => backlog.push(format!("{}\n", backlog.last_number() + 1).as_bytes()),
                3..6 => {
                    let piece = &backlog.unsent()[..random.usize(..=backlog.unsent().len())];
                    received.extend_from_slice(piece);
                    backlog.mark_sent(piece.len());
                }
                6..8 => {
                    while let Some(end) = received.iter().position(|byte| *byte == b'\n') {
                        handled += 1;
                        assert_eq!(Vec::from_iter(received.drain(..=end)), format!("{handled}\n").into_bytes());
                    }
                }
                8 => backlog.drop_through(random.u64(..=handled)),
                _ => {
                    received.clear();
                    assert!(backlog.resume_after(handled));
                }
            }
        }
        assert!(handled > 5000);
        assert!(!backlog.resume_after(0) && !backlog.resume_after(backlog.last_number() + 1));
    }
}
