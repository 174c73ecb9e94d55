//! The list of fixtures by day, sport, org and status, where many results can be made official at once.

use omnium_core::model::field::Status;
use omnium_core::model::record::ResultStatus;

use super::lists;
use super::prelude::*;

pub(super) const FIXTURES_PER_PAGE: usize = 60;

pub(in crate::http::console) fn page(context: &PageContext<'_>, txn: &mut ReadTxn<'_>) -> PageResult {
    let (entries, filters) =
        context.filtered_fixtures(&[Status::NAMES, &["unofficial", "official", "protested"]].concat(), |_| true);
    let (shown, pager) = paged(context.request, &entries, FIXTURES_PER_PAGE);
    let form = context.request.form("official");
    let command = json!({"type": "make_official"});
    let has_ticks = context.may(&command) && shown.iter().any(|entry| entry.result_status == ResultStatus::Unofficial);
    let list = context.fixtures(txn, shown, "fixture", "No fixture fits.", |record, fixture| {
        html! {
            @if has_ticks && fixture.result_status() == ResultStatus::Unofficial {
                input type="checkbox" name="records" value=(record) checked[form.has("records", &record.to_string())]
                    aria-label={ "Make " (context.title(record.kind, record.id.as_str())) " official" };
            }
        }
    })?;
    let body = html! {
        (filters)
        section.panel {
            @if has_ticks {
                (form.post("many", html! { (form.command_fields(context, &command)) input type="hidden" name="for_each" value="1"; (list) }, html! {
                    button type="button" data-tick-all { "Tick all" }
                    button.primary { "Make the ticked results official" }
                }))
            } @else { (list) }
            (pager)
        }
    };
    Ok(Page::new("Fixtures", body)
        .lead(html! { (counted(entries.len(), "fixture")) })
        .tools(lists::new_record_button(context, Kind::Fixture)))
}
