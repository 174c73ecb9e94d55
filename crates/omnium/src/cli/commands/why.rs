//! `omnium why` says why each field of a record has its value.

use clap::Args;
use omnium_core::base::text::describe;
use omnium_core::model::id::{RecordRef, SourceCode};
use omnium_core::query::why;
use omnium_core::query::why::{ClaimWhy, FieldWhy};
use serde_json::Value;

use super::show::At;
use crate::cli::print::names;
use crate::cli::{Context, Outcome};
use crate::plain_text::table::Table;
use crate::plain_text::{lines, plain, time};

#[derive(Args)]
pub(crate) struct Why {
    /// The competition's code
    competition: String,
    /// The record, such as fixture/M1
    #[arg(value_name = "KIND/ID")]
    record: String,
    #[command(flatten)]
    at: At,
}

impl Why {
    pub fn run(self, context: &Context) -> Outcome {
        let record = RecordRef::parse(&self.record)?;
        let why = context.open()?.read(&self.competition, |txn| {
            let mut why = txn.why(&record, self.at.time(txn)?)?;
            if context.json {
                return Ok(why);
            }
            let values = why.fields.values_mut().flat_map(|FieldWhy { value, claims, .. }| {
                let of_claims = claims.iter_mut().flat_map(|ClaimWhy { value, inputs, .. }| {
                    inputs.iter_mut().map(|input| &mut input.value).chain([value])
                });
                of_claims.chain([value])
            });
            names::join(txn, values, names::name_and_id)?;
            Ok(why)
        })?;
        context.print(&why, |why| {
            let fields = why.fields.iter().map(|(name, why)| format!("\n{}", field(&name.to_string(), why)));
            plain(&heading(why)) + "\n" + &fields.collect::<String>()
        })
    }
}

fn heading(why: &why::Why) -> String {
    let mut parts = vec![why.revision.map_or("not published".to_owned(), |revision| format!("revision {revision}"))];
    if let Some(hidden) = &why.hidden {
        let reason = hidden.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        parts.push(format!("hidden by {}{reason}", hidden.by));
    }
    if let Some(marks) = why.marks.filter(|marks| marks.version > 0) {
        parts.push(format!("result {}, version {}", marks.result_status, marks.version));
        if marks.correction {
            parts.push("corrected".to_owned());
        }
    }
    parts.extend(why.aliases.iter().map(|alias| match alias.source.as_ref().zip(alias.key.as_ref()) {
        Some((source, key)) => format!("{source}'s {key} [{}]", alias.record),
        None => format!("also {}", alias.record),
    }));
    format!("{}: {}", why.record, parts.join(", "))
}

/// Writes one field: its value, the reason, its priority list, and each source's claim.
fn field(name: &str, why: &FieldWhy) -> String {
    let list: Vec<&str> = why.list.iter().map(SourceCode::as_str).collect();
    let mut head = Table::default();
    let mut claims = Table::default();
    head.add_multiline(&[name], &lines(&why.value));
    for claim in &why.claims {
        let since = claim.time.map(time).unwrap_or_default();
        claims.add_multiline(&[claim.outcome.name(), &source_label(claim), &since], &claim_lines(claim, why));
        for input in &claim.inputs {
            let page = input.page.as_ref().map(|page| format!(" page {page}")).unwrap_or_default();
            let name = format!("  {}{page}{}", input.input, if input.official { " (official)" } else { "" });
            let since = input.time.map(time).unwrap_or_default();
            claims.add_multiline(&[input.outcome.name(), &name, &since], &unless_published(&input.value, why));
        }
    }
    let level = why.list_level.name().replace('_', " ");
    let list = format!("{level} list for {}: {}", why.group, list.join(", "));
    format!("{}  {}\n  {}\n{}", head.text(""), plain(&why.reason), plain(&list), claims.text("    "))
}

/// Names a claim's source, followed by the person who made the claim, or else by whether it is official.
fn source_label(claim: &ClaimWhy) -> String {
    match &claim.by {
        Some(by) => format!("{} ({by})", claim.source),
        None if claim.official => format!("{} (official)", claim.source),
        None => claim.source.to_string(),
    }
}

/// Describes a claim's value, with its path if the claim is about a part of the field.
fn claim_lines(claim: &ClaimWhy, why: &FieldWhy) -> Vec<String> {
    match &claim.path {
        Some(path) => vec![format!("{path} = {}", describe(&claim.value))],
        None => unless_published(&claim.value, why),
    }
}

/// Describes a value. One that takes several lines and is the published value is not printed twice.
fn unless_published(value: &Value, why: &FieldWhy) -> Vec<String> {
    let lines = lines(value);
    if lines.len() > 1 && *value == why.value { vec!["as published".to_owned()] } else { lines }
}
