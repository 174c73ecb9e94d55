//! The fold of a measured field: each competitor's attempts, into a mark and what would break a tie.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::rank::{Merit, places};
use super::{CountBack, Counts, Rules};
use crate::base::error::InputError;
use crate::base::text::{quote, snake_case};
use crate::model::mark::Mark;
use crate::sport::action::{Action, ActionEffect};
use crate::sport::head_to_head::result_row;
use crate::sport::lineup::Lineup;

const MAX_COMPETITORS: usize = 100_000;
const NO_MARK: &str = "NM";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Attempt {
    /// For a failure, the height or weight that was tried, if any.
    mark: Option<Mark>,
    is_good: bool,
    part: usize,
    /// Its place among all attempts of the field.
    turn: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Entrant {
    attempts: Vec<Attempt>,
    /// A shoot-off or jump-off, as given and as a number.
    tiebreak: Vec<(String, Mark)>,
    irm: Option<String>,
    /// With a mark, which stands (World Athletics TR 25.8).
    has_retired: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::sport) struct Game {
    entrants: BTreeMap<usize, Entrant>,
    turns: u32,
}

impl Game {
    pub fn take(
        &mut self,
        rules: &Rules,
        action: Action<'_>,
        kind: &str,
        lineup: &mut Lineup,
    ) -> Result<ActionEffect, InputError> {
        let irm = match kind {
            "irm" => Some(action.need_text("irm", "DNF")?.to_uppercase()),
            "retire" => Some("DNF".to_owned()),
            "walkover" => Some("DNS".to_owned()),
            "disqualify" => Some("DSQ".to_owned()),
            "mark" | "tiebreak" => None,
            _ => return Ok(ActionEffect::Carried),
        };
        let entrant = self.entrants.entry(lineup.need(action, MAX_COMPETITORS)?).or_default();
        let read = |text: String| {
            let fault = || InputError::new(format!("{} is not a mark", quote(&text)), "write it like 8.12 or 1:46.10");
            rules.read_mark(&text).ok_or_else(fault).map(|mark| (text.clone(), mark))
        };
        if kind == "retire" && rules.attempts != 1 && rules.counts == Counts::Best && entrant.mark(rules).is_some() {
            entrant.has_retired = true;
        } else if irm.is_some() {
            entrant.irm = irm;
        } else if kind == "tiebreak" {
            entrant.tiebreak.push(read(action.need_text("mark", "10.4")?)?);
        } else {
            let is_cross = action.text("mark").is_some_and(|text| text.eq_ignore_ascii_case("x"));
            let is_good = !is_cross && !action.flag("foul")?.unwrap_or(false);
            let text = if is_good { Some(action.need_text("mark", "8.12")?) } else { action.text("mark") };
            let mark = text.filter(|_| !is_cross).map(read).transpose()?.map(|(_, mark)| mark);
            let attempt = Attempt { mark, is_good, part: part_of(rules, action)?, turn: self.turns };
            entrant.check(rules, &attempt)?;
            entrant.attempts.push(attempt);
            self.turns += 1;
        }
        Ok(ActionEffect::Counted)
    }

    pub fn result(&self, rules: &Rules, lineup: &Lineup, is_over: bool) -> Vec<Value> {
        if self.entrants.is_empty() {
            return Vec::new();
        }
        let nobody = Entrant::default();
        let entrants: Vec<(&str, &Entrant)> = lineup
            .competitors()
            .enumerate()
            .map(|(side, who)| (who, self.entrants.get(&side).unwrap_or(&nobody)))
            .collect();
        let merits: Vec<Option<Merit>> = entrants.iter().map(|(_, entrant)| entrant.merit(rules)).collect();
        let mut placed: Vec<_> = places(&merits).into_iter().zip(entrants).collect();
        placed.sort_by_key(|(place, _)| place.unwrap_or(usize::MAX));
        let row = |(place, (competitor, entrant)): (Option<usize>, (&str, &Entrant))| {
            let has_failed = is_over && place.is_none() && !entrant.attempts.is_empty();
            let irm = entrant.irm.as_deref().or(has_failed.then_some(NO_MARK));
            let periods = entrant.periods(rules);
            result_row([
                ("competitor", Some(competitor.into())),
                ("score", entrant.mark(rules).filter(|_| irm.is_none()).map(|mark| rules.text(mark).into())),
                ("rank", place.map(Value::from)),
                ("irm", irm.map(Value::from)),
                ("tiebreak", entrant.tiebreak.last().map(|(text, _)| text.as_str().into())),
                ("periods", (rules.attempts != 1 && !periods.is_empty()).then(|| periods.into())),
            ])
        };
        placed.into_iter().map(row).collect()
    }
}

fn part_of(rules: &Rules, action: Action<'_>) -> Result<usize, InputError> {
    let Some(first) = rules.parts.first() else { return Ok(0) };
    let name = snake_case(&action.need_text("part", first)?);
    rules.parts.iter().position(|part| *part == name).ok_or_else(|| InputError::unknown("part", &name, &rules.parts))
}

impl Entrant {
    fn check(&self, rules: &Rules, attempt: &Attempt) -> Result<(), InputError> {
        let made = self.attempts.iter().filter(|earlier| earlier.part == attempt.part).count() as u32;
        let failures = self.attempts.iter().rev().take_while(|earlier| !earlier.is_good).count() as u32;
        let cause = match &self.irm {
            Some(irm) => format!("the competitor is out ({irm})"),
            None if self.has_retired => "the competitor has retired".to_owned(),
            None if (1..=made).contains(&rules.attempts) => format!("the competitor has had {made} of {made} attempts"),
            None if (1..=failures).contains(&rules.failures) => {
                format!("{failures} failures running put the competitor out")
            }
            None => return Ok(()),
        };
        Err(InputError::new(cause, "to mend an earlier action, send it again with its id"))
    }

    fn good(&self) -> impl DoubleEndedIterator<Item = (&Attempt, Mark)> {
        self.attempts.iter().filter(|attempt| attempt.is_good).filter_map(|attempt| Some((attempt, attempt.mark?)))
    }

    fn best_in(&self, rules: &Rules, part: usize) -> Option<(&Attempt, Mark)> {
        self.good().filter(|(attempt, _)| attempt.part == part).min_by_key(|(_, mark)| rules.merit(*mark))
    }

    fn mark(&self, rules: &Rules) -> Option<Mark> {
        let in_part = |part: usize| match rules.counts {
            Counts::Best => self.best_in(rules, part).map(|(_, mark)| mark),
            Counts::Sum => self.good().filter(|(own, _)| own.part == part).map(|(_, mark)| mark).reduce(Mark::plus),
        };
        (0..rules.parts.len().max(1)).try_fold(Mark::default(), |total, part| Some(total.plus(in_part(part)?)))
    }

    fn merit(&self, rules: &Rules) -> Option<Merit> {
        let mark = self.mark(rules).filter(|_| self.irm.is_none())?;
        let mut merit = Merit::of(rules, mark, self.tiebreak.iter().map(|(_, mark)| *mark));
        merit.count_back.extend(rules.count_back.iter().map(|rule| self.count_back(rules, *rule, mark)));
        Some(merit)
    }

    fn count_back(&self, rules: &Rules, rule: CountBack, mark: Mark) -> Vec<i64> {
        // Having no further attempt is worse than any attempt.
        let merits = || self.good().map(|(_, mark)| rules.merit(rules.rounded(mark)));
        let bests = (0..rules.parts.len().max(1)).filter_map(|part| self.best_in(rules, part));
        let reached = bests.map(|(attempt, _)| attempt.turn).max().unwrap_or(0);
        match rule {
            CountBack::Finer => vec![rules.merit(mark)],
            CountBack::FirstReached => vec![reached.into()],
            CountBack::Last => merits().rev().chain([i64::MAX]).collect(),
            CountBack::NextBest => {
                let mut merits: Vec<i64> = merits().chain([i64::MAX]).collect();
                merits.sort_unstable();
                merits
            }
            CountBack::Failures => {
                let failures = || self.attempts.iter().filter(|attempt| !attempt.is_good && attempt.turn < reached);
                let at_height = failures().filter(|attempt| attempt.mark == Some(mark)).count();
                vec![at_height as i64, failures().count() as i64]
            }
        }
    }

    fn periods(&self, rules: &Rules) -> Vec<Value> {
        let mut made: BTreeMap<usize, u32> = BTreeMap::new();
        let period = |attempt: &Attempt| {
            let number = *made.entry(attempt.part).and_modify(|made| *made += 1).or_insert(1);
            let name = rules.parts.get(attempt.part).map_or(number.to_string(), |part| format!("{part} {number}"));
            let mark = attempt.mark.map(|mark| rules.text(mark));
            match mark {
                Some(mark) if attempt.is_good => json!({"period": name, "score": mark}),
                Some(mark) => json!({"period": name, "score": "X", "tried": mark}),
                None => json!({"period": name, "score": "X"}),
            }
        };
        self.attempts.iter().map(period).collect()
    }
}
