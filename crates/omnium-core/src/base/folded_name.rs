//! Names, folded so that accents, case, punctuation and the order of words make no difference.

use super::text::slug;

/// Words that tell a club's teams apart, as a number does.
const SQUAD_WORDS: &[&str] =
    &["women", "womens", "ladies", "men", "mens", "youth", "junior", "juniors", "reserves", "ii"];
const MAX_WORDS: usize = 12;
/// Two similar names may differ by one typo for each this many letters of the shorter.
const LETTERS_PER_TYPO: usize = 7;
const LETTERS_PER_STEM: usize = 3;

/// A name as a sorted list of its words, in lower-case ASCII.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FoldedName(Vec<String>);

/// How well two names fit, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NameFit {
    /// The names are a letter or two apart, or may be two squads of one club. Only a person can tell.
    Similar,
    /// One name is short for the other, as `N. Okafor` is for `Nneka Okafor`, or `Man Utd` for `Manchester United`. A
    /// fixture can confirm the match.
    Shortened,
    Same,
}

fn is_number(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

/// Whether the word `short` can stand for `long`, as `n`, `man` and `utd` do for `nneka`, `manchester` and `united`.
fn abbreviates(short: &str, long: &str) -> bool {
    let mut letters = long.chars();
    let is_skeleton = short.len() <= 4
        && short[..1] == long[..1]
        && !short[1..].contains(['a', 'e', 'i', 'o', 'u'])
        && short.chars().all(|c| letters.any(|other| other == c));
    short == long || (!is_number(short) && (long.starts_with(short) || is_skeleton))
}

impl FoldedName {
    pub fn fold(text: &str) -> Self {
        let slug = slug(&text.replace('&', " and "));
        let mut words: Vec<String> = slug
            .split('-')
            .filter(|word| !word.is_empty())
            .take(MAX_WORDS)
            .map(|word| word.chars().take(40).collect())
            .collect();
        words.sort();
        Self(words)
    }

    pub(crate) fn text(&self) -> String {
        self.0.join("-")
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first letters of each word, by which the names that could fit this one are looked up. Numbers and shorter
    /// words have no stem.
    pub(crate) fn stems(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|word| !is_number(word)).filter_map(|word| word.get(..LETTERS_PER_STEM))
    }

    /// Whether each word of this name stands for a different word of `other`. A name with no stem, such as initials
    /// alone, shortens nothing.
    fn shortens(&self, other: &Self) -> bool {
        let mut words = self.0.iter().collect::<Vec<_>>();
        let mut unmatched = other.0.iter().collect::<Vec<_>>();
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        for word in words {
            let same = unmatched.iter().position(|long| *long == word);
            let Some(index) = same.or_else(|| unmatched.iter().position(|long| abbreviates(word, long))) else {
                return false;
            };
            unmatched.remove(index);
        }
        self.stems().next().is_some()
    }

    /// How well two names fit. Returns `None` if they are different names.
    pub(crate) fn fit(&self, other: &Self) -> Option<NameFit> {
        if self == other {
            return Some(NameFit::Same);
        }
        if self.shortens(other) || other.shortens(self) {
            let squad = |name: &Self| {
                name.0
                    .iter()
                    .filter(|word| is_number(word) || SQUAD_WORDS.contains(&word.as_str()))
                    .cloned()
                    .collect::<Vec<_>>()
            };
            return Some(if squad(self) == squad(other) { NameFit::Shortened } else { NameFit::Similar });
        }
        let numbers = |name: &Self| name.0.iter().filter(|word| is_number(word)).cloned().collect::<Vec<_>>();
        let own = self.0.concat();
        let theirs = other.0.concat();
        let max_typos = own.len().min(theirs.len()) / LETTERS_PER_TYPO;
        let is_close =
            own.len().abs_diff(theirs.len()) <= max_typos && strsim::osa_distance(&own, &theirs) <= max_typos;
        if is_close && numbers(self) == numbers(other) { Some(NameFit::Similar) } else { None }
    }

    /// How alike two names are, from 0 to 1.
    pub(crate) fn likeness(&self, other: &Self) -> f64 {
        strsim::jaro_winkler(&self.text(), &other.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_fit_by_meaning_and_different_names_do_not() {
        let pairs = [
            ("CÔTE D'IVOIRE", "Cote dIvoire", Some(NameFit::Same)),
            ("OKAFOR Nneka", "Nneka Okafor", Some(NameFit::Same)),
            ("N. Okafor", "Nneka Okafor", Some(NameFit::Shortened)),
            ("Harb Utd", "Harbour United", Some(NameFit::Shortened)),
            ("Korea", "Korea Republic", Some(NameFit::Shortened)),
            ("Alderlamd", "Alderland", Some(NameFit::Similar)),
            ("Spain U21", "Spain", Some(NameFit::Similar)),
            ("Harbour Women", "Harbour", Some(NameFit::Similar)),
            ("Iran", "Iraq", None),
            ("Austria", "Australia", None),
            ("Harbour Rovers 1", "Harbour Rovers 12", None),
            ("Harbour City", "Harbour United", None),
        ];
        for (one, other, fit) in pairs {
            assert_eq!(FoldedName::fold(one).fit(&FoldedName::fold(other)), fit, "{one} and {other}");
        }
    }
}
