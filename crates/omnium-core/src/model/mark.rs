//! A time, distance, weight or points total, as an exact number.

use serde::{Deserialize, Serialize};

const DECIMALS: u32 = 9;
const ONE: i64 = 10_i64.pow(DECIMALS);

/// A count of billionths: `2` and `2.0`, or `1:46.10` and `106.1`, are equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Mark(pub(crate) i64);

impl Mark {
    /// `1,234` could be either of two numbers, so it is no mark.
    pub fn parse(text: &str) -> Option<Self> {
        let (sign, text) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
        let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
        let may_be_thousands = text.contains(',') && fraction.len() == 3 && !whole.contains(':');
        if may_be_thousands || fraction.len() > DECIMALS as usize {
            return None;
        }
        let add = |sum: i64, part: &str| sum.checked_mul(60)?.checked_add(i64::from(part.parse::<u32>().ok()?));
        let billionths = i64::from(format!("{fraction:0<9}").parse::<u32>().ok()?);
        Some(Self(sign * whole.split(':').try_fold(0, add)?.checked_mul(ONE)?.checked_add(billionths)?))
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub(crate) fn rounded(self, decimals: u32, is_up: bool) -> Self {
        let step = 10_i64.pow(DECIMALS - decimals);
        let over = self.0.rem_euclid(step);
        Self(self.0.saturating_sub(over).saturating_add(if is_up && over > 0 { step } else { 0 }))
    }

    pub(crate) fn text(self, decimals: u32, is_time: bool) -> String {
        let sign = if self.0 < 0 { "-" } else { "" };
        let whole = self.0.unsigned_abs() / ONE as u64;
        let billionths = self.0.unsigned_abs() % ONE as u64;
        let fraction = format!(".{billionths:09}");
        let fraction = if decimals == 0 { "" } else { &fraction[..=decimals as usize] };
        match (whole / 3600, whole / 60 % 60, whole % 60) {
            (hours @ 1.., minutes, seconds) if is_time => format!("{sign}{hours}:{minutes:02}:{seconds:02}{fraction}"),
            (_, minutes @ 1.., seconds) if is_time => format!("{sign}{minutes}:{seconds:02}{fraction}"),
            _ => format!("{sign}{whole}{fraction}"),
        }
    }
}
