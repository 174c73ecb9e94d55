//! Who may call a route.

use axum::http::header::AUTHORIZATION;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::sender::{Role, Sender};

use super::call::Call;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Access {
    /// A token, if there is one, is not looked at.
    Anyone,
    /// Anyone if the competition is public, else as `Token`. Without a competition, anyone.
    Published,
    /// As `Published`, and a client too.
    Feed,
    /// Any person, or one of the competition's own sources.
    Token,
    Person,
    Source,
    /// The route itself checks a signature of the body.
    Signed,
}

impl Access {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Anyone => "Needs no token.",
            Self::Published => "Needs a token, unless the competition is public.",
            Self::Feed => "Needs a token, which can be a client's, unless the competition is public.",
            Self::Token => "Needs a token.",
            Self::Person => "Needs a person's token.",
            Self::Source => "Needs a source's token.",
            Self::Signed => "Needs no token, but the three headers of a Standard Webhooks signature.",
        }
    }
}

pub(super) fn no_token() -> Refusal {
    Refusal::new(
        Code::Unauthenticated,
        "this needs a token",
        "send Authorization: Bearer TOKEN; omnium token create makes one",
    )
}

impl Call {
    pub fn token(&self) -> Result<Option<&str>, Refusal> {
        let Some(header) = self.head.headers.get(AUTHORIZATION) else { return Ok(None) };
        let parts = header.to_str().ok().and_then(|header| header.trim().split_once(' '));
        parts
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| Some(token.trim()))
            .ok_or_else(no_token)
    }
}

/// Finds out who is calling, and refuses those whom the route is not for.
pub(super) fn admit(mut call: Call) -> Result<Call, Refusal> {
    let (access, engine) = (call.route.access, call.app.engine.clone());
    if !matches!(access, Access::Anyone | Access::Signed) {
        call.bearer = call.token()?.map(|token| engine.authenticate(token)).transpose()?;
    }
    permit(&call, || Ok(engine.settings(call.competition())?.public))?;
    Ok(call)
}

/// For a call whose bearer has been looked up.
pub(super) fn permit(call: &Call, is_public: impl Fn() -> Result<bool, Refusal>) -> Result<(), Refusal> {
    let access = call.route.access;
    let names_competition = call.route.path.contains("{code}");
    match (&call.bearer, access) {
        (_, Access::Anyone | Access::Signed) => {}
        (None, Access::Published | Access::Feed) if !names_competition || is_public()? => {}
        (None, _) => return Err(no_token()),
        (Some(bearer), _) => {
            let elsewhere = bearer.competition.as_deref().filter(|own| names_competition && *own != call.competition());
            if let Some(own) = elsewhere {
                let cause = format!("this token works for the competition {own} only");
                return Err(Refusal::new(Code::Forbidden, cause, "make one for this competition"));
            }
            check_kind(&bearer.sender, access)?;
        }
    }
    Ok(call.check_query()?)
}

fn check_kind(sender: &Sender, access: Access) -> Result<(), Refusal> {
    match (access, sender) {
        (Access::Feed, _) => Ok(()),
        (Access::Person, _) | (_, Sender::Client(_)) => sender.require(Role::Viewer, "use this route"),
        (Access::Source, Sender::Person { name, .. }) => {
            let hint =
                "people send commands; for a source's token, run omnium token create --source COMPETITION/SOURCE";
            Err(Refusal::new(Code::Forbidden, format!("{name} is a person, and cannot import"), hint))
        }
        _ => Ok(()),
    }
}
