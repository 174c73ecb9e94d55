//! A person's own password.

use omnium_engine::{Account, AccountChange};

use super::door;
use super::prelude::*;

pub(in crate::console) fn page(visit: &PageRequest) -> PageResult {
    let form = visit.form("password");
    let fields = html! {
        (form.password("old", "Your password now", false))
        (form.password("password", "The new one", true))
        (form.password("again", "The new one again", true))
        p.hint { "This signs you out everywhere else." }
    };
    let role = visit.account.as_ref().map(Account::roles_in_words).unwrap_or_default();
    let body = plain_panel(
        "Change your password",
        form.post("stack padded narrow", fields, html! { button.primary { "Change it" } }),
    );
    Ok(Page::new(visit.name(), body).lead(html! { "Your role is " b { (role) } "." }))
}

pub(in crate::console) fn take(visit: &PageRequest, posted: &Posted) -> Result<FormOutcome, Refusal> {
    let (name, password) = (visit.name(), door::check_twice(posted)?);
    visit
        .engine()
        .sign_in(&name, posted.fields.raw("old").unwrap_or_default(), visit.address())
        .map_err(|refusal| refusal.with("field", "old"))?;
    let change = AccountChange { password: Some(password.to_owned()), ..AccountChange::default() };
    visit.engine().change_user(visit.sender()?, &name, change).map_err(door::blamed)?;
    door::enter(visit, &name, password, "/console")
}
