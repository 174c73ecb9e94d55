//! Matches names against patterns in which `*` stands for any text.

pub fn matches(glob: &str, name: &str) -> bool {
    let Some((start, rest)) = glob.split_once('*') else { return glob == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut remaining) = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end)) else { return false };
    for part in middle.split('*') {
        let Some((_, after)) = remaining.split_once(part) else { return false };
        remaining = after;
    }
    true
}

/// Whether some name matches both patterns.
pub(crate) fn overlaps(one: &str, other: &str) -> bool {
    /// The text before the first `*` and after the last. Returns `None` for a pattern without a `*`.
    fn ends(glob: &str) -> Option<(&str, &str)> {
        Some((glob.split_once('*')?.0, glob.rsplit_once('*')?.1))
    }
    match (ends(one), ends(other)) {
        (None, _) => matches(other, one),
        (_, None) => matches(one, other),
        (Some((start, end)), Some((other_start, other_end))) => {
            (start.starts_with(other_start) || other_start.starts_with(start))
                && (end.ends_with(other_end) || other_end.ends_with(end))
        }
    }
}
