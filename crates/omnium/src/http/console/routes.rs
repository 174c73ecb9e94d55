//! Every page: its path, who may see it, and what takes its forms.

use axum::response::Response;
use omnium_core::model::refusal::Refusal;
use omnium_core::model::sender::Role;
use omnium_engine::ReadTxn;

use super::chrome::Page;
use super::context::PageContext;
use super::fields::Posted;
use super::pages::*;
use super::request::{FormOutcome, PageRequest};
use super::{form_command, live};

type Draw = fn(&PageContext<'_>, &mut ReadTxn<'_>) -> Result<Page, Refusal>;
type Take = fn(&PageRequest, &Posted) -> Result<FormOutcome, Refusal>;

#[derive(Clone, Copy)]
pub(super) enum Show {
    /// For anyone.
    Door(fn(&PageRequest) -> Result<Response, Refusal>),
    /// For a person, about no one competition.
    Site(fn(&PageRequest) -> Result<Page, Refusal>),
    /// For a person, about a competition.
    Desk(Draw),
    /// For anyone, if the competition is public.
    Public(Draw),
    /// As `Public`, and for a person whatever the competition is.
    Whole(fn(&PageRequest) -> Result<Response, Refusal>),
}

pub(super) struct Route {
    pub path: &'static str,
    /// The menu's entry that it lies under.
    pub section: &'static str,
    pub least_role: Role,
    pub show: Show,
    pub take: Take,
    pub takes_files: bool,
}

const fn route(path: &'static str, section: &'static str, show: Show) -> Route {
    Route { path, section, least_role: Role::Viewer, show, take: form_command::take, takes_files: false }
}

const fn desk(path: &'static str, section: &'static str, draw: Draw) -> Route {
    route(path, section, Show::Desk(draw))
}

impl Route {
    const fn taking(self, take: Take) -> Self {
        Self { take, ..self }
    }

    const fn only(self, least_role: Role) -> Self {
        Self { least_role, ..self }
    }
}

#[rustfmt::skip]
pub(super) const ALL: &[Route] = &[
    route("/sign-in", "", Show::Door(sign_in::page)).taking(sign_in::take),
    route("/sign-out", "", Show::Door(sign_in::page)).taking(sign_in::sign_out),
    route("/console", "console", Show::Site(home::page)).taking(home::create),
    route("/account", "account", Show::Site(account::page)).taking(account::take),
    route("/users", "users", Show::Site(users::page)).taking(users::take).only(Role::Admin),
    route("/results/{code}/stream", "", Show::Whole(live::stream)),
    route("/results/{code}", "", Show::Public(public::live)),
    route("/results/{code}/schedule", "schedule", Show::Public(public::schedule)),
    route("/results/{code}/finished", "finished", Show::Public(public::finished)),
    route("/results/{code}/medals", "medals", Show::Public(medals::page)),
    route("/results/{code}/fixture/{id}", "schedule", Show::Public(public::fixture)),
    desk("/console/{code}", "", desk::page),
    desk("/console/{code}/alerts", "alerts", alerts::list),
    desk("/console/{code}/alerts/{id}", "alerts", alerts::one),
    desk("/console/{code}/fixtures", "fixtures", fixtures::page),
    desk("/console/{code}/events", "events", lists::events),
    desk("/console/{code}/participants", "participants", lists::participants),
    desk("/console/{code}/medals", "medals", medals::page),
    desk("/console/{code}/overrides", "overrides", open::overrides),
    desk("/console/{code}/disagreements", "disagreements", alerts::disagreements),
    desk("/console/{code}/review", "review", open::review),
    desk("/console/{code}/sources", "sources", sources::page),
    desk("/console/{code}/runs", "sources", runs::list),
    desk("/console/{code}/runs/{id}", "sources", runs::one),
    Route { takes_files: true, ..desk("/console/{code}/upload", "sources", upload::page).taking(upload::take).only(Role::Operator) },
    desk("/console/{code}/priority", "priority", priority::page),
    desk("/console/{code}/clients", "clients", clients::grid),
    desk("/console/{code}/clients/{id}", "clients", clients::one).taking(clients::take),
    desk("/console/{code}/log", "log", log::page),
    desk("/console/{code}/log/{id}", "log", log::entry),
    desk("/console/{code}/settings", "settings", settings::page),
    desk("/console/{code}/score", "score", scorer::choose).only(Role::Scorer),
    desk("/console/{code}/score/{id}", "score", scorer::page).taking(scorer_sync::take).only(Role::Scorer),
    desk("/console/{code}/{kind}/{id}", "", record::page),
    desk("/console/{code}/{kind}/{id}/why", "", why::page),
    desk("/console/{code}/{kind}/{id}/timeline", "", log::timeline),
    desk("/console/{code}/{kind}/{id}/edit", "", edit::page).only(Role::Operator),
];
