//! A source's value is its claims folded in their own order, whatever order they came in.

use serde_json::Value;

use crate::step::{Claim, Fields, Name};

#[derive(Default)]
pub struct Folded {
    pub fields: Fields,
    /// The result, if the source calls it official.
    pub word: Option<Value>,
}

/// `claims` are in order of arrival, which the stable sort keeps for ties.
pub fn fold(claims: &[Claim], source: Name) -> Folded {
    let mut claims: Vec<&Claim> = claims.iter().filter(|claim| claim.source == source).collect();
    claims.sort_by_key(|claim| claim.order);
    let mut folded = Folded::default();
    let mut is_word_whole = false;
    for claim in claims {
        for (field, value) in &claim.said {
            match (folded.fields.get_mut(field), value) {
                (Some(Value::Object(rows)), Value::Object(newer)) if claim.is_partial => rows.extend(newer.clone()),
                _ => drop(folded.fields.insert(field, value.clone())),
            }
        }
        let result = folded.fields.get("result").filter(|result| !result.is_null());
        if claim.said.contains_key("result") {
            // A word that came with only some rows does not outlast a whole result.
            let stands = folded.word.as_ref() == result && (claim.is_partial || is_word_whole);
            is_word_whole = !claim.is_partial || (stands && is_word_whole);
            folded.word = result.filter(|all| (claim.is_official && **all == claim.said["result"]) || stands).cloned();
        }
    }
    folded
}
