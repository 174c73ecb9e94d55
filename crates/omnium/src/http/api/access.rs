//! Who may call a route.

use axum::http::header::AUTHORIZATION;
use omnium_core::model::id::SourceCode;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::{Role, Sender};

use super::request::ApiRequest;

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
    /// As `Person`, unless the server has public metrics.
    Metrics,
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
            Self::Metrics => "Needs a person's token, unless the server runs with --public-metrics.",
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

impl ApiRequest {
    fn access(&self) -> Access {
        match self.route.access {
            Access::Metrics if self.app.exposure.has_public_metrics => Access::Anyone,
            Access::Metrics => Access::Person,
            access => access,
        }
    }

    /// Whether a list of all competitions may have this one, for a caller who needed no token or has shown one.
    pub fn may_see(&self, competition: &str) -> bool {
        self.bearer.as_ref().is_none_or(|bearer| bearer.is_for(competition))
    }

    pub fn is_person(&self) -> bool {
        self.bearer.as_ref().is_some_and(|bearer| bearer.account.is_some())
    }

    /// The source whose token it is, which may see its own runs only.
    pub fn source(&self) -> Option<&SourceCode> {
        if let Sender::Source(source) = &self.bearer.as_ref()?.sender { Some(source) } else { None }
    }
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
pub(super) fn authorize(mut request: ApiRequest) -> Result<ApiRequest, Refusal> {
    let access = request.access();
    let engine = request.app.engine.clone();
    if !matches!(access, Access::Anyone | Access::Signed) {
        request.bearer = request.token()?.map(|token| engine.access().authenticate(token)).transpose()?;
    }
    let competition = request.competition().to_owned();
    permit(&mut request, || Ok(engine.settings(&competition)?.public))?;
    Ok(request)
}

/// For a call whose bearer has been looked up. It gives a person the role that they have in the competition.
pub(super) fn permit(request: &mut ApiRequest, is_public: impl Fn() -> Result<bool, Refusal>) -> Result<(), Refusal> {
    let access = request.access();
    let names_competition = request.route.path.contains("{code}");
    let competition = request.competition().to_owned();
    let is_published = matches!(access, Access::Published | Access::Feed);
    // A person is one of the public wherever they have no role.
    if names_competition && is_published && request.is_person() && !request.may_see(&competition) && is_public()? {
        request.bearer = None;
    }
    match (&mut request.bearer, access) {
        (_, Access::Anyone | Access::Signed) => {}
        (None, _) if is_published && (!names_competition || is_public()?) => {}
        (None, _) => return Err(no_token()),
        (Some(bearer), _) => {
            if names_competition {
                bearer.enter(&competition)?;
            }
            check_kind(&bearer.sender, access)?;
        }
    }
    Ok(request.check_query()?)
}

fn check_kind(sender: &Sender, access: Access) -> Result<(), Refusal> {
    match (access, sender) {
        (Access::Feed, _) => Ok(()),
        (Access::Person, Sender::Source(source)) => {
            let hint = "a source reads published records, feeds and its own runs; this takes the role viewer or above";
            Err(Refusal::new(Code::Forbidden, format!("{source} is a source, and cannot use this route"), hint))
        }
        (Access::Person, _) | (_, Sender::Client(_)) => sender.require(Role::Viewer, "use this route"),
        (Access::Source, Sender::Person { name, .. }) => {
            let hint =
                "people send commands; for a source's token, run omnium token create --source COMPETITION/SOURCE";
            Err(Refusal::new(Code::Forbidden, format!("{name} is a person, and cannot import"), hint))
        }
        _ => Ok(()),
    }
}
