//! Signing in and out, and making the first admin.

use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Redirect, Response};

use super::prelude::*;
use crate::http::console::chrome;

pub(in crate::http::console) fn page(request: &PageRequest) -> Result<Response, Refusal> {
    let form = request.form("door");
    let fields =
        |is_new| html! { (form.input("name", "Name", "", "")) (form.password("password", "Password", is_new)) };
    let page = if !request.engine().access().users()?.is_empty() {
        Page::new("Sign in", form.post("stack", fields(false), html! { button.primary { "Sign in" } }))
    } else if request.is_local() {
        let fields = html! { (fields(true)) (form.password("again", "The password again", true)) };
        Page::new("Welcome to omnium", form.post("stack", fields, html! { button.primary { "Make the admin" } }))
            .lead(html! { "There are no users yet. Make the admin, who adds the rest." })
    } else {
        Page::new(
            "Welcome to omnium",
            html! {
                p { "There are no users yet. Whoever first reached this server must not become its admin, so make the admin in a shell on it, then load this page again:" }
                pre { "omnium user add NAME --role admin --password-stdin" }
            },
        )
    };
    Ok(chrome::without_menu(Some(request), &page))
}

/// Returns the new password, if it was typed the same both times.
pub(in crate::http::console) fn confirmed_password(posted: &Posted) -> Result<&str, Refusal> {
    match posted.fields.raw("password") {
        Some(password) if posted.fields.raw("again") == Some(password) => Ok(password),
        _ => Err(Refusal::new(Code::Invalid, "the two passwords differ", "type both again").with("field", "again")),
    }
}

/// Marks a refusal about a user with the field that it is about, so that it is shown beside the name or the password.
pub(super) fn with_field(refusal: Refusal) -> Refusal {
    let field = if refusal.cause.contains("password") { "password" } else { "name" };
    refusal.with("field", field)
}

/// Signs the person in, sets the session's cookie, and redirects to `next`.
pub(super) fn start_session(
    request: &PageRequest,
    name: &str,
    password: &str,
    next: &str,
) -> Result<FormOutcome, Refusal> {
    let session = request.engine().access().sign_in(name, password, request.client_address()).map_err(with_field)?;
    let cookie =
        request.session_cookie(&session.token, session.expires.duration_since(request.engine().now()).as_secs());
    Ok(FormOutcome::Raw(([(SET_COOKIE, cookie)], Redirect::to(next)).into_response()))
}

/// Signs a person in, after making them the first admin if the form asks for that. They go to the page that they had
/// asked for, if it is one of ours. Otherwise a person with one competition goes to its desk, or as a scorer to its
/// fixtures to score.
pub(in crate::http::console) fn submit(request: &PageRequest, posted: &Posted) -> Result<FormOutcome, Refusal> {
    let name = posted.fields.text("name");
    if posted.fields.raw("again").is_some() && request.is_local() {
        request.engine().access().add_first_admin(name, confirmed_password(posted)?).map_err(with_field)?;
    }
    let is_own_page = |next: &&str| {
        ["/console", "/users", "/account"].iter().any(|prefix| next.starts_with(prefix))
            && next.bytes().all(|byte| byte.is_ascii_graphic())
    };
    let user = request.engine().access().user(name).ok();
    let role_in = |code: &str| user.as_ref().and_then(|user| user.role_in(code));
    let mut competitions = request.engine().competitions()?;
    competitions.retain(|code| role_in(code).is_some());
    let home = match &competitions[..] {
        [only] => format!("/console/{only}"),
        _ => "/console".to_owned(),
    };
    let next = request.query.get("next").filter(is_own_page).filter(|next| *next != "/console").unwrap_or(&home);
    let is_scorer = matches!(&competitions[..], [only] if role_in(only) == Some(Role::Scorer));
    let next = if is_scorer && next == home { format!("{home}/score") } else { next.to_owned() };

    start_session(request, name, posted.fields.raw("password").unwrap_or_default(), &next)
}

pub(in crate::http::console) fn sign_out(request: &PageRequest, _: &Posted) -> Result<FormOutcome, Refusal> {
    if let Some((person, token)) = request.person.as_ref().zip(request.session()) {
        request.engine().access().sign_out(person, token)?;
    }
    Ok(FormOutcome::Raw(([(SET_COOKIE, request.session_cookie("", 0))], Redirect::to("/sign-in")).into_response()))
}
