//! Forms. One that was previewed or refused comes back as it was typed, with the fault beside its field.

use maud::{Markup, html};
use omnium_core::base::digest::Digest;
use omnium_core::base::json::to_json;
use omnium_core::base::text::{describe, shorten};
use omnium_core::decide::command::CommandType;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::Role;
use serde_json::{Value, json};

use super::capital;
use crate::http::console::context::PageContext;
use crate::http::console::fields::Fields;
use crate::http::console::request::{FormAttempt, PageRequest};

pub(in crate::http::console) fn problem(refusal: &Refusal) -> Markup {
    let newer = refusal.details.get("newer").unwrap_or(&Value::Null);
    html! {
        p #problem .problem role="alert" {
            @if let (Some(by), Some(path)) = (newer["by"].as_str(), newer["path"].as_str()) {
                b { (by) " has changed " (path) " to " q { (shorten(&describe(&newer["value"]), 300)) } " since you looked." }
                " Nothing of yours is saved. If it is still right, send it again."
            } @else if refusal.code == Code::NeedsConfirmation {
                b { (capital(&refusal.cause)) "." } " Nothing is saved. Preview lists the changes, and a supervisor can confirm them."
            } @else {
                b { (refusal.cause) "." } " " (capital(&refusal.hint)) @if !refusal.hint.ends_with('?') { "." }
            }
        }
    }
}

pub(in crate::http::console) struct Form<'a> {
    key: String,
    /// What its fields hold in place of their defaults.
    typed: Option<&'a Fields>,
    attempt: Option<&'a FormAttempt>,
    /// Whether it has just been refused until a supervisor confirms it, and its sender is one.
    offers_confirmation: bool,
}

impl PageRequest {
    /// `key` tells it from the page's other forms.
    pub fn form(&self, key: &str) -> Form<'_> {
        let attempt = self.attempt.as_ref().filter(|attempt| attempt.typed.raw("form") == Some(key));
        let is_unconfirmed =
            attempt.is_some() && self.refusal().is_some_and(|refusal| refusal.code == Code::NeedsConfirmation);
        let offers_confirmation = is_unconfirmed && self.can(Role::Supervisor);
        Form { key: key.to_owned(), typed: attempt.map(|attempt| &attempt.typed), attempt, offers_confirmation }
    }

    /// For fields that filter a list.
    pub fn asking(&self) -> Form<'_> {
        Form { key: String::new(), typed: Some(&self.query), attempt: None, offers_confirmation: false }
    }
}

impl Form<'_> {
    pub fn typed(&self, name: &str) -> Option<&str> {
        self.typed?.raw(name)
    }

    pub fn has(&self, name: &str, value: &str) -> bool {
        self.typed.is_some_and(|typed| typed.all(name).any(|own| own == value))
    }

    pub fn is_open(&self) -> bool {
        self.attempt.is_some()
    }

    /// The refusal, if it is about this field and stands nowhere else yet.
    pub fn fault(&self, name: &str) -> Option<Markup> {
        let attempt = self.attempt.filter(|attempt| attempt.blames(name) && !attempt.is_shown.replace(true))?;
        attempt.outcome.as_ref().err().map(problem)
    }

    /// `control` is given the id of the fault that describes it, if there is one.
    pub fn field(&self, name: &str, label: &str, control: impl FnOnce(Option<&str>) -> Markup) -> Markup {
        let fault = self.fault(name);
        html! {
            div.field data-key=(name) {
                label { span { (label) } (control(fault.as_ref().map(|_| "problem"))) }
                @if let Some(fault) = fault { (fault) }
            }
        }
    }

    pub fn input(&self, name: &str, label: &str, default: &str, example: &str) -> Markup {
        self.field(name, label, |fault| html! {
            input name=(name) value=(self.typed(name).unwrap_or(default)) placeholder=[Some(example).filter(|text| !text.is_empty())]
                autocomplete="off" autocapitalize="off" aria-invalid=[fault.map(|_| "true")] aria-describedby=[fault];
        })
    }

    /// It never comes back from the server.
    pub fn password(&self, name: &str, label: &str, is_new: bool) -> Markup {
        self.field(name, label, |fault| html! {
            input type="password" name=(name) autocomplete=(if is_new { "new-password" } else { "current-password" })
                aria-invalid=[fault.map(|_| "true")] aria-describedby=[fault];
        })
    }

    /// Each option is a value and its label.
    pub fn select<V: AsRef<str>>(
        &self,
        name: &str,
        label: &str,
        default: &str,
        options: impl IntoIterator<Item = (V, String)>,
    ) -> Markup {
        let chosen = self.typed(name).unwrap_or(default);
        self.field(name, label, |fault| html! {
            select name=(name) aria-invalid=[fault.map(|_| "true")] aria-describedby=[fault] {
                @for (value, label) in options { option value=(value.as_ref()) selected[value.as_ref() == chosen] { (label) } }
            }
        })
    }

    /// Codes, after an empty choice if `none` names one.
    pub fn choice<'c>(&self, name: &str, label: &str, none: &str, codes: impl IntoIterator<Item = &'c str>) -> Markup {
        let none = (!none.is_empty()).then(|| ("", none.to_owned()));
        self.select(name, label, "", none.into_iter().chain(codes.into_iter().map(|code| (code, super::words(code)))))
    }

    /// The preview, or a refusal that is about no field.
    pub fn outcome(&self) -> Markup {
        html! {
            @match self.attempt.filter(|attempt| !attempt.is_shown.replace(true)).map(|attempt| &attempt.outcome) {
                Some(Ok(preview)) => div.preview tabindex="-1" { (preview) },
                Some(Err(refusal)) => (problem(refusal)),
                None => {}
            }
        }
    }

    pub fn post(&self, class: &str, fields: Markup, buttons: Markup) -> Markup {
        html! {
            form method="post" class=(class) data-key=(self.key) data-held[self.is_open()]
                enctype=[class.contains("upload").then_some("multipart/form-data")] {
                input type="hidden" name="form" value=(self.key);
                (fields)
                (self.outcome())
                div.buttons data-key="buttons" {
                    (buttons)
                    @if self.offers_confirmation { button.primary name="confirm" value="true" { "Confirm, and go ahead" } }
                }
            }
        }
    }

    /// The log number that a form's sender saw moves on only once they have been shown what they had missed.
    pub fn order(&self, context: &PageContext<'_>, command: &Value) -> Markup {
        let has_seen_newer = context.request.refusal().is_some_and(|refusal| refusal.code == Code::Conflict);
        let seen =
            self.typed("seen").filter(|_| !has_seen_newer).map_or(context.change_token.seq.to_string(), str::to_owned);
        html! {
            input type="hidden" name="command" value=(to_json(command));
            input type="hidden" name="seen" value=(seen);
        }
    }

    /// Behind a button that opens it.
    pub fn popup(&self, label: &str, fields: Markup, buttons: Markup) -> Markup {
        html! {
            details.ask open[self.is_open()] data-key=(self.key) {
                summary.button { (label) "…" }
                (self.post("stack", fields, buttons))
            }
        }
    }
}

/// The first button is the one that Enter presses.
pub(in crate::http::console) fn preview_or(label: &str) -> Markup {
    html! { button name="preview" value="1" { "Preview" } button.primary { (label) } }
}

impl PageContext<'_> {
    /// Whether the visitor's role is enough for the command.
    pub fn may(&self, command: &Value) -> bool {
        let kind = command["type"].as_str().and_then(CommandType::parse);
        !self.is_public && kind.is_some_and(|kind| self.request.can(kind.spec().least_role))
    }

    fn form_of(&self, command: &Value) -> Form<'_> {
        self.request.form(Digest::of(command).as_str())
    }

    /// Sends the command in one click. Those who may not get nothing.
    pub fn button(&self, class: &str, label: &str, command: &Value) -> Markup {
        let form = self.form_of(command);
        html! { @if self.may(command) { (form.post("one", form.order(self, command), html! { button class=(class) name="pressed" value=(label) { (label) } })) } }
    }

    /// Asks for more members and a reason first, and can show what would change.
    pub fn ask(&self, label: &str, command: &Value, fields: impl FnOnce(&Form<'_>) -> Markup) -> Markup {
        if !self.may(command) {
            return html! {};
        }
        let form = self.form_of(&json!([label, command]));
        let kind = command["type"].as_str().and_then(CommandType::parse);
        let fields = html! {
            p.hint { (kind.map_or("", |kind| kind.spec().summary)) "." }
            (form.order(self, command))
            (fields(&form))
            (form.input("reason", "Reason", "", ""))
        };
        form.popup(label, fields, preview_or(label))
    }

    pub fn confirm(&self, label: &str, command: &Value) -> Markup {
        self.ask(label, command, |_| html! {})
    }
}
