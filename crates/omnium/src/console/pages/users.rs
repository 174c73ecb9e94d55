//! Users and tokens. They belong to no competition and so to no log; the server's own log says who changed them.

use omnium_engine::{Account, AccountChange, TokenInfo};

use super::door::blamed;
use super::prelude::*;

fn deed(deed: &str, target: &str) -> Markup {
    html! { input type="hidden" name="deed" value=(deed); input type="hidden" name="target" value=(target); }
}

fn button(visit: &Visit, kind: &str, target: &str) -> Markup {
    visit.form(&format!("{kind}/{target}")).post("one", deed(kind, target), html! { button { (words(kind)) } })
}

fn roles() -> impl Iterator<Item = (&'static str, String)> {
    Role::NAMES.iter().map(|role| (*role, words(role)))
}

fn user(visit: &Visit, user: &Account) -> Markup {
    let form = visit.form(&format!("change/{}", user.name));
    let fields = html! {
        (deed("change", &user.name))
        (form.select("role", "Role", user.role.name(), roles()))
        (form.password("password", "New password, or empty to keep it", true))
    };
    html! { tr data-key=(user.name) {
        td { b { (user.name) } }
        td { (words(user.role.name())) }
        td { @if user.disabled { (badge("bad", "Disabled")) } @else if !user.has_password { span.dim { "Tokens only" } } @else { "With a password" } }
        td { @if user.name != visit.name() { div.tools {
            (form.popup("Change", fields, html! { button.primary { "Save" } }))
            (button(visit, if user.disabled { "enable" } else { "disable" }, &user.name))
        } } }
    } }
}

fn token(visit: &Visit, token: &TokenInfo) -> Markup {
    let holders = [("User", &token.user), ("Source", &token.source), ("Client", &token.client)];
    let (sort, holder) =
        holders.into_iter().find_map(|(sort, name)| Some((sort, name.as_deref()?))).unwrap_or_default();
    let confirm = html! { (deed("revoke", &token.id)) p.hint { "Whatever uses it is refused from now on." } };
    html! { tr data-key=(token.id) {
        td { code { (token.id) } }
        td { (sort) " " b { (holder) } }
        td { @for pattern in token.files.iter().flatten().take(10) { code { (pattern.as_str()) } " " } }
        td { (token.created.strftime("%-d %b %Y")) }
        td { (visit.form(&format!("revoke/{}", token.id)).popup("Revoke", confirm, html! { button.primary { "Revoke it" } })) }
    } }
}

pub(in crate::console) fn page(visit: &Visit) -> Drawn {
    let (engine, add, own, client) = (visit.engine(), visit.form("add"), visit.form("token"), visit.form("client"));
    let (users, mut tokens, competitions) = (engine.users()?, engine.tokens()?, engine.competitions()?);
    tokens.retain(|token| token.expires.is_none() && token.revoked.is_none());
    let mut holders = Vec::from_iter(
        users.iter().filter(|user| !user.disabled).map(|user| (user.name.clone(), format!("User {}", user.name))),
    );
    for code in &competitions {
        let sources = engine.settings(code)?.source_codes().into_iter().map(|source| format!("{code}/{source}"));
        holders.extend(sources.map(|source| (source.clone(), format!("Source {source}"))));
    }
    let create = |label: &str| html! { button.primary { (label) } };
    let adding = add.popup(
        "Add a user",
        html! {
            (deed("add", "")) (add.input("name", "Name", "", "")) (add.select("role", "Role", "operator", roles()))
            (add.password("password", "Password, or empty for tokens only", true))
        },
        create("Add"),
    );
    let making = html! {
        (own.popup("For a user or source", html! { (deed("token", "")) (own.select("holder", "Whose", "", holders)) }, create("Create the token")))
        @if !competitions.is_empty() { (client.popup("For a client", html! {
            (deed("client", ""))
            (client.select("competition", "Competition", "", competitions.iter().map(|code| (code, code.clone()))))
            (client.input("client", "Client", "", "daily-news"))
            (client.input("files", "Its files", "", "medal_table.json, results/*"))
        }, create("Create the token"))) }
    };
    Ok(Page::new(
        "Users and tokens",
        html! {
            (panel("Users", adding, table("Users", &["Name", "Role", "Signs in", "_Change"], html! { @for one in &users { (user(visit, one)) } })))
            (panel("Tokens", making, table_or("No token is in use.", "Tokens", &["Id", "Whose", "Files", "Created", "_Revoke"], html! { @for one in &tokens { (token(visit, one)) } })))
        },
    ))
}

pub(in crate::console) fn take(visit: &Visit, posted: &Posted) -> Result<Done, Refusal> {
    let (engine, typed) = (visit.engine(), &posted.fields);
    let (deed, target, password) =
        (typed.text("deed"), typed.text("target"), typed.raw("password").filter(|text| !text.is_empty()));
    let role = || Role::read("role", typed.text("role"));
    let change = |change| match target.to_lowercase() == visit.name().to_lowercase() {
        true => Err(Refusal::new(Code::Forbidden, "you cannot change your own account here", "ask another admin")),
        false => engine.change_user(target, change).map_err(blamed).map(|user| format!("{} is changed", user.name)),
    };
    let mut secret = None;
    let done = match deed {
        "add" => format!("{} is added", engine.add_user(typed.text("name"), role()?, password).map_err(blamed)?.name),
        "change" => {
            change(AccountChange { role: Some(role()?), password: password.map(str::to_owned), disabled: None })?
        }
        "disable" | "enable" => {
            change(AccountChange { disabled: Some(deed == "disable"), ..AccountChange::default() })?
        }
        "revoke" => format!("Token {} is revoked", engine.revoke_token(target)?.id),
        _ => {
            let files = Vec::from_iter(
                typed.text("files").split([',', ' ']).filter(|name| !name.is_empty()).map(str::to_owned),
            );
            let token = secret.insert(match typed.text("holder").split_once('/') {
                _ if deed == "client" => {
                    engine.create_client_token(typed.text("competition"), typed.text("client"), &files)?
                }
                Some((competition, source)) => engine.create_source_token(competition, source)?,
                None => engine.create_user_token(typed.text("holder"))?,
            });
            format!("Token {} is created", omnium_engine::Engine::token_id(token))
        }
    };
    tracing::info!(by = visit.name(), deed, "{done}");
    Ok(Done::Notice(
        html! { p { (done) "." } @if let Some(secret) = secret { p data-keep { "Copy it now; it is not shown again: " code.secret { (secret) } } } },
    ))
}
