//! What an official result takes from its winners with no correction, and what challenges it.

use serde_json::Value;

use super::claims::fold;
use super::fixture::{Fixture, Winners, Won, value_at};
use crate::step::{COMPETITORS, HAND, Name, PLACING_FIELDS, Path, RESULT_FIELDS};

#[derive(PartialEq)]
enum Verdict {
    Same,
    Fills(Value),
    Differs,
}

/// Who has won by rank, or else by score.
fn winners(result: &Value) -> Vec<Name> {
    let ranks = COMPETITORS.map(|competitor| result[competitor]["rank"].as_u64());
    let best = ranks[0].zip(ranks[1]).map_or(1, |(home, away)| home.min(away));
    let first: Vec<Name> = COMPETITORS.into_iter().filter(|competitor| result[competitor]["rank"] == best).collect();

    match (first.len(), COMPETITORS.map(|competitor| result[competitor]["score"].as_str())) {
        (1, _) => first,
        (0, [Some(home), Some(away)]) if home != away => vec![COMPETITORS[usize::from(home < away)]],
        _ => Vec::new(),
    }
}

fn results_agree(one: &Value, other: &Value) -> bool {
    let agree = |one: &Value, other: &Value| one.is_null() || other.is_null() || one == other;
    let row_agrees = |who: &&str| ["score", "rank"].iter().all(|member| agree(&one[who][member], &other[who][member]));
    one.is_null() == other.is_null() && COMPETITORS.iter().all(row_agrees)
}

/// The frozen result with the ranks that the offered one adds, if those only spell out who won.
fn with_ranks(frozen: &Value, offered: &Value) -> Option<Value> {
    let mut filled = frozen.clone();
    let is_a_match = frozen.as_object()?.len() == 2;
    for competitor in COMPETITORS {
        let ours = &frozen[competitor];
        let theirs = &offered[competitor];
        if ours["score"] != theirs["score"] {
            return None;
        }
        if !theirs["rank"].is_null() && ours["rank"] != theirs["rank"] {
            if !ours["rank"].is_null() || !is_a_match {
                return None;
            }
            filled[competitor]["rank"] = theirs["rank"].clone();
        }
    }
    let is_as_implied = winners(&filled) == winners(frozen);
    let is_borne_out = winners(offered).is_empty() || winners(offered) == winners(frozen);
    if is_as_implied && is_borne_out { Some(filled) } else { None }
}

impl Fixture {
    fn published_with(&mut self, field: Name) -> &mut Winners {
        if RESULT_FIELDS.contains(&field) { &mut self.result } else { &mut self.schedule }
    }

    fn offer(&self, field: Name) -> Option<&Won> {
        self.offered.get(field).or(self.offered_schedule.get(field))
    }

    /// Whether the source's own status and result, where it has them, are the published ones, and its outcome is not
    /// older than its status.
    fn is_borne_out_by(&self, source: Name) -> bool {
        let said = fold(&self.claims, source).fields;
        let since = |field: Name| {
            let differs = |count: &usize| fold(&self.claims[..*count], source).fields.get(field) != said.get(field);
            (0..self.claims.len()).rfind(differs).filter(|_| said.contains_key(field))
        };
        if since("outcome") < since("status") {
            return false;
        }
        let status = said.get("status").is_none_or(|own| own == self.value(Path::Field("status")));
        status && said.get("result").is_none_or(|own| results_agree(own, self.value(Path::Field("result"))))
    }

    fn verdict(&self, field: Name) -> Verdict {
        let frozen = self.value(Path::Field(field));
        let Some(Won { value: offered, .. }) = self.offer(field) else {
            let is_missed = ["status", "result"].contains(&field) && !frozen.is_null();
            return if is_missed { Verdict::Differs } else { Verdict::Same };
        };
        let is_cleared_by_hand = frozen.is_null() && self.result.get(field).is_some_and(|won| won.source == HAND);
        let gives_medals = || {
            let result = value_at(&self.result, Path::Field("result"));
            let has_ranks = COMPETITORS.iter().any(|competitor| !result[competitor]["rank"].is_null());
            has_ranks && value_at(&self.result, Path::Field("status")) == "finished"
        };
        match field {
            _ if frozen == offered => Verdict::Same,
            _ if offered.is_null() || is_cleared_by_hand => Verdict::Differs,
            "result" => match with_ranks(frozen, offered) {
                Some(filled) if filled == *frozen => Verdict::Same,
                Some(filled) => Verdict::Fills(filled),
                None => Verdict::Differs,
            },
            "status" => Verdict::Differs,
            "awards" if gives_medals() => Verdict::Differs,
            "event" if gives_medals() && !self.value(Path::Field("awards")).is_null() => Verdict::Differs,
            "outcome" if !self.is_borne_out_by(self.offer(field).unwrap().source) => Verdict::Differs,
            _ if frozen.is_null() => Verdict::Fills(offered.clone()),
            _ => Verdict::Differs,
        }
    }

    pub fn challenged_fields(&self) -> Vec<Name> {
        let fields = RESULT_FIELDS.into_iter().chain(PLACING_FIELDS);
        fields.filter(|field| self.marks.is_locked() && self.verdict(field) == Verdict::Differs).collect()
    }

    /// All that `accept` would publish.
    pub fn offer_to_accept(&self) -> Vec<(Name, Value)> {
        let challenged = self.challenged_fields().into_iter().filter(|field| PLACING_FIELDS.contains(field));
        let value = |field: Name| (field, self.offer(field).map_or(Value::Null, |won| won.value.clone()));
        RESULT_FIELDS.into_iter().chain(challenged).map(value).collect()
    }

    pub fn accept(&mut self) {
        for field in self.challenged_fields().into_iter().filter(|field| PLACING_FIELDS.contains(field)) {
            self.schedule.insert(field, self.offered_schedule[field].clone());
        }
        self.result = self.offered.clone();
    }

    /// Fills the gaps of a locked result, and lets its venue flow. A published venue that nobody gives any longer stays.
    pub fn follow(&mut self, was_published: bool) {
        for field in RESULT_FIELDS.into_iter().chain(PLACING_FIELDS) {
            if let Verdict::Fills(value) = self.verdict(field) {
                let is_empty = self.value(Path::Field(field)).is_null();
                let source = if is_empty { self.offer(field).unwrap().source } else { self.result[field].source };
                self.published_with(field).insert(field, Won { value, source });
            }
        }

        match self.offered_schedule.get("venue") {
            Some(won) => drop(self.schedule.insert("venue", won.clone())),
            None => {
                let kept = self.schedule.remove("venue").filter(|last| was_published || last.source.is_empty());
                self.schedule.extend(kept.map(|kept| ("venue", Won { source: "", ..kept })));
            }
        }
    }
}
