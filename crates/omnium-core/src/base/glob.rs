//! Matches names against patterns in which `*` stands for any text.

pub fn matches(glob: &str, name: &str) -> bool {
    let Some((start, rest)) = glob.split_once('*') else { return glob == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    let found =
        |text| middle.split('*').try_fold(text, |text: &str, part| text.split_once(part).map(|(_, after)| after));
    between.and_then(found).is_some()
}

/// Whether some name fits both.
pub(crate) fn can_meet(one: &str, other: &str) -> bool {
    fn ends(glob: &str) -> Option<(&str, &str)> {
        Some((glob.split_once('*')?.0, glob.rsplit_once('*')?.1))
    }
    match (ends(one), ends(other)) {
        (None, _) => matches(other, one),
        (_, None) => matches(one, other),
        (Some((a, y)), Some((b, z))) => (a.starts_with(b) || b.starts_with(a)) && (y.ends_with(z) || z.ends_with(y)),
    }
}
