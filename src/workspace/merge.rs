//! Merging texts by lines.
//!
//! Git's merge calls two changes a conflict when they are merely next to each other. That is the usual case here, as
//! when the user writes a line below the agent's, so only changes to the same lines conflict.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// After this time a diff is still correct, but has larger hunks.
pub const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// One line, with its line end.
type TextLine<'a> = &'a [u8];

/// One side's change to the base.
struct Hunk<'a> {
    /// The lines of the base that it replaces.
    old: Range<usize>,
    new: Vec<TextLine<'a>>,
    /// All lines that the hunk could apply to. Among equal lines, such as blank ones, its position is ambiguous.
    reach: Range<usize>,
}

impl Hunk<'_> {
    fn is_same(&self, other: &Self) -> bool {
        (&self.old, &self.new) == (&other.old, &other.new)
    }

    fn collides(&self, other: &Self) -> bool {
        let overlaps = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        overlaps(&self.reach, &other.old) || overlaps(&self.old, &other.reach) || self.old == other.old
    }
}

pub fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0)
}

/// `base` with the changes of both sides, or `None` if they changed the same lines in different ways.
pub fn three_way(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = [base, ours, theirs].map(lines);
    let mut all: Vec<_> = hunks(&base, &ours).into_iter().map(|hunk| (hunk, true)).collect();
    all.extend(hunks(&base, &theirs).into_iter().map(|hunk| (hunk, false)));
    all.sort_by_key(|(hunk, _)| (hunk.old.start, hunk.old.end));
    all.dedup_by(|(a, _), (b, _)| a.is_same(b));

    let (mut merged, mut done) = (Vec::new(), 0);
    let mut previous: Option<&(Hunk, bool)> = None;
    for current @ (hunk, side) in &all {
        if hunk.old.start < done || previous.is_some_and(|(last, its_side)| its_side != side && last.collides(hunk)) {
            return None;
        }
        merged.extend(&base[done..hunk.old.start]);
        merged.extend(&hunk.new);
        (done, previous) = (hunk.old.end, Some(current));
    }
    merged.extend(&base[done..]);
    // A last line without a line end would run into whatever the other side appended.
    merged.iter().rev().skip(1).all(|line: &&[u8]| line.ends_with(b"\n")).then(|| merged.concat())
}

/// Follows a text through its versions, each made by the session or by someone else, and returns the last without the
/// session's changes. A diff against that shows just the session's lines, at their current positions.
pub fn without_session(first: &[u8], later: &[(&[u8], bool)]) -> Vec<u8> {
    // For each line of the current version: the lines that the session removed just before it, and the line itself
    // unless the session wrote it. One more entry stands for the end of the text.
    let mut current = lines(first);
    let mut kept: Vec<(Vec<TextLine>, Option<TextLine>)> =
        current.iter().map(|line| (Vec::new(), Some(*line))).collect();
    kept.push(Default::default());
    for (text, by_session) in later {
        let next = lines(text);
        for hunk in hunks(&current, &next).iter().rev() {
            let written = hunk.new.iter().map(|line| (Vec::new(), (!by_session).then_some(*line)));
            let replaced: Vec<_> = kept.splice(hunk.old.clone(), written).collect();
            let removed = replaced
                .into_iter()
                .flat_map(|(earlier, line)| earlier.into_iter().chain(line.filter(|_| *by_session)));
            let mut removed: Vec<_> =
                removed.chain(std::mem::take(&mut kept[hunk.old.start + hunk.new.len()].0)).collect();
            // A line that someone else has put back is no longer one that the session removed.
            let mut put_back = HashMap::<_, usize>::new();
            hunk.new.iter().filter(|_| !by_session).for_each(|line| *put_back.entry(*line).or_default() += 1);
            removed.retain(|line| put_back.get_mut(line).filter(|left| **left > 0).map(|left| *left -= 1).is_none());
            kept[hunk.old.start].0 = removed;
        }
        current = next;
    }
    let mut text = Vec::new();
    for line in kept.into_iter().flat_map(|(removed, line)| removed.into_iter().chain(line)) {
        if text.last().is_some_and(|last| *last != b'\n') {
            text.push(b'\n');
        }
        text.extend(line);
    }
    text
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

fn hunks<'a>(base: &[&[u8]], side: &[&'a [u8]]) -> Vec<Hunk<'a>> {
    let operations = capture_diff_slices_deadline(Algorithm::Myers, base, side, Some(Instant::now() + DIFF_TIMEOUT));
    // Positions are counted here, because `similar` gives only one side's for an insertion or a deletion reliably.
    let (mut changes, mut at): (Vec<[Range<usize>; 2]>, _) = (Vec::new(), (0, 0));
    for operation in operations {
        let end = (at.0 + operation.old_range().len(), at.1 + operation.new_range().len());
        match changes.last_mut() {
            _ if operation.tag() == DiffTag::Equal => {}
            Some([old, new]) if old.end == at.0 => (old.end, new.end) = end,
            _ => changes.push([at.0..end.0, at.1..end.1]),
        }
        at = end;
    }
    let hunk = |[old, new]: [Range<usize>; 2]| {
        let moving = match (&base[old.clone()], &side[new.clone()]) {
            ([], moving) | (moving, []) => moving,
            _ => &[],
        };
        let repeats = |(a, b): &(&&[u8], &&[u8])| a == b;
        let up = base[..old.start].iter().rev().zip(moving.iter().rev().cycle()).take_while(repeats).count();
        let down = base[old.end..].iter().zip(moving.iter().cycle()).take_while(repeats).count();
        Hunk { reach: old.start - up..old.end + down, old, new: side[new].to_vec() }
    };
    changes.into_iter().map(hunk).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a line.
    fn text(letters: &str) -> Vec<u8> {
        letters.bytes().flat_map(|letter| [letter, b'\n']).collect()
    }

    #[test]
    fn only_changes_to_the_same_lines_conflict() {
        for (base, ours, theirs, merged) in [
            ("abc", "Xbc", "abY", Some("XbY")),
            ("abc", "Xbc", "aYc", Some("XYc")),
            ("ab", "abX", "a", Some("aX")),
            ("abc", "aXc", "aXcY", Some("aXcY")),
            ("abc", "aXc", "aYc", None),
            ("ab", "aXb", "aYb", None),
            ("abcd", "abXcd", "ad", None),
            // Both removed an `_`, and to remove it twice would lose a line.
            ("a__b", "X_b", "a_b", None),
        ] {
            for (ours, theirs) in [(ours, theirs), (theirs, ours)] {
                assert_eq!(three_way(&text(base), &text(ours), &text(theirs)), merged.map(text), "{ours} {theirs}");
            }
        }
        assert_eq!(three_way(b"a\n", b"a\nb\n", b"a"), None);
    }

    #[test]
    fn a_change_on_one_side_alone_comes_through_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut any = || Vec::from_iter((0..random.usize(..24)).map(|_| b"ab\n\n"[random.usize(..4)]));
        for _ in 0..5000 {
            let (base, changed) = (any(), any());
            assert_eq!(three_way(&base, &base, &changed).as_ref(), Some(&changed));
            assert_eq!(three_way(&base, &changed, &changed).as_ref(), Some(&changed));
            assert_eq!(without_session(&base, &[(&changed, true)]), base);
            assert_eq!(without_session(&base, &[(&changed, false)]), changed);
        }
    }

    #[test]
    fn the_sessions_lines_are_told_from_the_others() {
        let versions = [text("aXc"), text("aXUc"), text("aXUY"), text("VaXUY")];
        let later: Vec<_> = versions.iter().map(Vec::as_slice).zip([true, false, true, false]).collect();
        assert_eq!(without_session(&text("abc"), &later), text("VabUc"));
        for edited in ["aXc", "c", ""] {
            assert_eq!(without_session(&text("abc"), &[(&text(edited), true), (&text("abc"), false)]), text("abc"));
        }
    }
}
