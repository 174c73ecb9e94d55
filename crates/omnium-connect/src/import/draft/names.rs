//! What sources tend to call things. Names are in the form that `cell::fold` gives, and in each list the likeliest
//! comes first.

use omnium_core::model::field::Status;
use omnium_core::model::id::Kind;

use crate::import::cell;

/// A list of omnium's names for things, each with the sources' names for it, with spaces between.
pub(super) type Names = &'static [(&'static str, &'static str)];

const ORG: &str = "org noc countrycode country organisation organization nation nationality club";
const SPORT: (&str, &str) = ("sport", "sport discipline disciplinename sportname");

pub(super) const COMPETITOR: &str = "competitor competitorid competitorcode participantcode participantid athleteid \
    teamid teamcode playerid participant athlete team player";
/// The names of a competitor's key inside a list of competitors, where they can only be the competitor's own.
pub(super) const OWN_KEY: &str = "id code key name";
pub(super) const OWN_NAME: &str = "competitorname participantname athletename teamname playername athlete team player";
pub(super) const DAY: &str = "day date matchdate startdate gamedate";
pub(super) const CLOCK: &str = "time kickoff kickofftime starttime matchtime";
pub(super) const STATUS: &str = "status state matchstatus";
pub(super) const COUNTS: Names = &[
    ("gold", "gold goldmedal goldmedals golds"),
    ("silver", "silver silvermedal silvermedals silvers"),
    ("bronze", "bronze bronzemedal bronzemedals bronzes"),
];

/// For each side of a head-to-head match, the names of its competitor and the names of its score.
pub(super) const HEAD_TO_HEAD: Names = &[
    (
        "homeid homecode hometeamcode hometeamid hometeam home hometeamname homename team1 teama player1",
        "homescore homegoals homepoints hometeamscore hometeamgoals scorehome goalshome score1 scorea fthg",
    ),
    (
        "awayid awaycode awayteamcode awayteamid awayteam away awayteamname awayname team2 teamb player2",
        "awayscore awaygoals awaypoints awayteamscore awayteamgoals scoreaway goalsaway score2 scoreb ftag",
    ),
];

pub(super) const RESULT: Names = &[
    ("org", "competitororg participantcountrycode noc countrycode country organisation organization org"),
    ("score", "score result mark points goals performance bestperformance time"),
    ("rank", "rank place position pos"),
    ("winner", "winner won"),
    ("irm", "irm resultirm"),
    ("qualified", "qualified qualification qualificationmark"),
];

pub(super) fn key(kind: Kind) -> &'static str {
    match kind {
        Kind::Org => "key code orgcode noc countrycode organisation organization org id country nation team name",
        Kind::Participant => "key id code athleteid playerid competitorid participantid participantcode teamid",
        _ => {
            "key matchid fixtureid gameid unitid raceid matchno matchnumber gameno stagecode unitcode id code unit \
             match fixture game race heat"
        }
    }
}

pub(super) fn fields(kind: Kind) -> Names {
    match kind {
        Kind::Org => &[("name", "name countryname country nation team")],
        Kind::Participant => &[
            ("name", "name fullname athlete player team"),
            ("org", ORG),
            ("gender", "gender sex"),
            ("born", "born birthdate dateofbirth dob"),
        ],
        _ => &[
            SPORT,
            ("event", "event eventid eventcode eventname tournament competition"),
            ("stage", "stage round phase stagename roundname group"),
            ("name", "name title matchname"),
            ("start", "start starttime startdate startsat datetime utcdate kickoff date time"),
            ("end", "end endtime enddate endsat"),
            ("venue", "venue venuename stadium stadiumname ground groundname arena"),
            ("location", "location city court pitch"),
        ],
    }
}

const STATUSES: Names = &[
    ("scheduled", "ns notstarted upcoming fixture timed pre preevent planned"),
    ("live", "inplay inprogress running playing started 1h 2h ht halftime"),
    ("finished", "ft fulltime final complete completed ended played closed aet pen official"),
    ("postponed", "pst ppd"),
    ("cancelled", "canceled canc"),
    ("interrupted", "suspended susp"),
];

/// Guesses the status that a source's code means.
pub(super) fn status(code: &str) -> Option<Status> {
    let folded = cell::fold(code);
    let listed = || STATUSES.iter().find(|(_, codes)| codes.split(' ').any(|code| code == folded));
    Status::parse(&folded).or_else(|| Status::parse(listed()?.0))
}
