//! The page on which a person changes their own password.

use omnium_engine::access::{Account, AccountChange};

use super::prelude::*;
use super::sign_in;

pub(in crate::http::console) fn page(request: &PageRequest) -> PageResult {
    let form = request.form("password");
    let fields = html! {
        (form.password("old", "Your password now", false))
        (form.password("password", "The new one", true))
        (form.password("again", "The new one again", true))
        p.hint { "This signs you out everywhere else." }
    };
    let role = request.account.as_ref().map(Account::roles_in_words).unwrap_or_default();
    let body = plain_panel(
        "Change your password",
        form.post("stack padded narrow", fields, html! { button.primary { "Change it" } }),
    );
    Ok(Page::new(request.name(), body).lead(html! { "Your role is " b { (role) } "." }))
}

pub(in crate::http::console) fn submit(request: &PageRequest, posted: &Posted) -> Result<FormOutcome, Refusal> {
    let name = request.name();
    let password = sign_in::confirmed_password(posted)?;
    request
        .engine()
        .access()
        .sign_in(&name, posted.fields.raw("old").unwrap_or_default(), request.client_address())
        .map_err(|refusal| refusal.with("field", "old"))?;
    let change = AccountChange { password: Some(password.to_owned()), ..AccountChange::default() };
    request.engine().access().change_user(request.sender()?, &name, change).map_err(sign_in::with_field)?;
    sign_in::start_session(request, &name, password, "/console")
}
