//! The list of competitions, and the form that creates one.

use axum::response::{IntoResponse, Redirect};
use omnium_core::base::json::to_json;
use omnium_core::settings::SettingsFile;

use super::prelude::*;

pub(in crate::http::console) fn page(request: &PageRequest) -> PageResult {
    let row = |code: &String| {
        request.engine().read(code, |txn| {
            let settings = txn.settings().clone();
            let alerts = txn.change_token()?.alerts;
            Ok(html! { tr {
                td { a href={ "/console/" (code) } { b { (settings.name) } } }
                td { code { (code) } }
                td { @if alerts > 0 { (badge("warn", &counted(alerts as usize, "open alert"))) } @else { span.dim { "No open alert" } } }
                td { @if settings.public { a href={ "/results/" (code) } { "Public results" } } }
            } })
        })
    };
    let has_role = |code: &&String| request.account.as_ref().is_some_and(|account| account.role_in(code).is_some());
    let rows = request.engine().competitions()?.iter().filter(has_role).map(row).collect::<Result<Vec<_>, _>>()?;
    let form = request.form("create");
    let fields = html! {
        (form.input("name", "Name", "", "Harbour Games"))
        (form.input("code", "Code, for addresses", "", "harbour"))
        (form.input("timezone", "Time zone", "UTC", "Asia/Tokyo"))
        p.hint { "It starts with two sources: " code { "results" } " for files and pushes, and " code { "scorers" } " for the scorer app." }
    };
    Ok(Page::new(
        "Competitions",
        html! {
            section.panel { (table_or("There is no competition yet.", "Competitions", &["Name", "Code", "Alerts", "_Public"], html! { @for row in rows { (row) } })) }
            @if request.can(Role::Admin) { (plain_panel("New competition", form.post("stack padded narrow", fields, html! { button.primary { "Create it" } }))) }
        },
    ))
}

pub(in crate::http::console) fn create(request: &PageRequest, posted: &Posted) -> Result<FormOutcome, Refusal> {
    request.sender()?.require_everywhere(Role::Admin, "create a competition")?;
    let code = posted.fields.text("code");
    if request.engine().competitions()?.iter().any(|existing| existing == code) {
        return Err(Refusal::new(Code::Conflict, "code is taken by another competition", "choose another"));
    }
    let keys = ["code", "name", "timezone"]
        .map(|key| posted.fields.get(key).map(|text| format!("{key} = {}\n", to_json(&text))));
    let keys: String = keys.into_iter().flatten().collect();
    let file = format!(
        "format = 1\nsource = [{{ code = 'results' }}, {{ code = 'scorers', scorers = true }}]\n[competition]\n{keys}"
    );
    let file = SettingsFile::read(&file, &omnium_connect::check).map_err(|(_, error)| error)?;
    request.engine().apply(request.sender()?, file, Default::default())?;
    Ok(FormOutcome::Raw(Redirect::to(&format!("/console/{code}")).into_response()))
}
