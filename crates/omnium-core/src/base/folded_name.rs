//! Names, folded so that accents, case, punctuation and the order of words make no difference.

use super::text::slug;

/// Like a number, such a word tells a club's teams apart.
const SQUADS: &[&str] = &["women", "womens", "ladies", "men", "mens", "youth", "junior", "juniors", "reserves", "ii"];
const MAX_WORDS: usize = 12;
const LETTERS_A_SLIP: usize = 7;
const LETTERS_OF_A_STEM: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FoldedName(Vec<String>);

/// How well two names fit, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NameFit {
    /// A letter or two apart, or perhaps another squad. Only a person can tell.
    Similar,
    /// `N. Okafor` for `Nneka Okafor`, or `Man Utd`. A fixture can bear it out.
    Shortened,
    Same,
}

fn is_number(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

/// `n`, `man` and `utd` stand for `nneka`, `manchester` and `united`.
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

    /// What names that could fit are looked up by.
    pub(crate) fn stems(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|word| !is_number(word)).filter_map(|word| word.get(..LETTERS_OF_A_STEM))
    }

    fn shortens(&self, other: &Self) -> bool {
        let mut own = self.0.iter().collect::<Vec<_>>();
        let mut left = other.0.iter().collect::<Vec<_>>();
        own.sort_by_key(|word| std::cmp::Reverse(word.len()));
        let mut take = |word: &&String| {
            let found = left
                .iter()
                .position(|long| long == word)
                .or_else(|| left.iter().position(|long| abbreviates(word, long)));
            found.map(|index| left.remove(index)).is_some()
        };
        own.iter().all(&mut take) && self.stems().next().is_some()
    }

    pub(crate) fn fit(&self, other: &Self) -> Option<NameFit> {
        if self == other {
            return Some(NameFit::Same);
        }
        if self.shortens(other) || other.shortens(self) {
            let squad = |name: &Self| {
                name.0
                    .iter()
                    .filter(|word| is_number(word) || SQUADS.contains(&word.as_str()))
                    .cloned()
                    .collect::<Vec<_>>()
            };
            return Some(if squad(self) == squad(other) { NameFit::Shortened } else { NameFit::Similar });
        }
        let numbers = |name: &Self| name.0.iter().filter(|word| is_number(word)).cloned().collect::<Vec<_>>();
        let own = self.0.concat();
        let theirs = other.0.concat();
        let slips = own.len().min(theirs.len()) / LETTERS_A_SLIP;
        let is_close = own.len().abs_diff(theirs.len()) <= slips && strsim::osa_distance(&own, &theirs) <= slips;
        (is_close && numbers(self) == numbers(other)).then_some(NameFit::Similar)
    }

    /// From 0 to 1.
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
