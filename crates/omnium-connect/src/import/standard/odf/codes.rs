//! What the Olympic Data Feed's codes mean in omnium.

/// The codes that stand where there is no competitor.
pub(super) const PLACEHOLDERS: &[&str] = &["TBD", "BYE", "NOCOMP", "NOAWARD"];

pub(super) const MEDALS: &[(&str, &str)] = &[("ME_GOLD", "gold"), ("ME_SILVER", "silver"), ("ME_BRONZE", "bronze")];

pub(super) const GENDERS: &[(&str, &str)] =
    &[("M", "male"), ("F", "female"), ("W", "female"), ("X", "mixed"), ("O", "open")];

/// The periods that are a shoot-out.
pub(super) const SHOOT_OUTS: &[&str] = &["PSO", "SO", "GWS"];

pub(super) const RESULT_STATUSES: &[(&str, &str)] = &[
    ("START_LIST", "scheduled"),
    ("LIVE", "live"),
    ("INTERMEDIATE", "live"),
    ("PARTIAL", "live"),
    ("UNCONFIRMED", "finished"),
    ("UNOFFICIAL", "finished"),
    ("PROVISIONAL", "finished"),
    ("PROTESTED", "finished"),
    ("OFFICIAL", "finished"),
];

pub(super) const SCHEDULE_STATUSES: &[(&str, &str)] = &[
    ("SCHEDULED", "scheduled"),
    ("RESCHEDULED", "scheduled"),
    ("GETTING_READY", "scheduled"),
    ("RUNNING", "live"),
    ("SCHEDULED_BREAK", "live"),
    ("INTERRUPTED", "interrupted"),
    ("DELAYED", "delayed"),
    ("POSTPONED", "postponed"),
    ("FINISHED", "finished"),
    ("CANCELLED", "cancelled"),
];

/// Each discipline's code, followed by its sport. They are listed here since only a result message spells its
/// discipline out, and a unit's sport must not change from message to message.
const DISCIPLINES: &str = "\
    ALP alpine-skiing ARC archery ATH athletics BDM badminton BK3 3x3-basketball BKB basketball BKG breaking \
    BMF cycling-bmx-freestyle BMX cycling-bmx-racing BOB bobsleigh BOX boxing BSB baseball-softball BTH biathlon \
    CCS cross-country-skiing CKT cricket CLB sport-climbing CRD cycling-road CSL canoe-slalom CSP canoe-sprint \
    CTR cycling-track CUR curling DIV diving EQU equestrian FBL football FEN fencing FRS freestyle-skiing \
    FSK figure-skating GAR artistic-gymnastics GLF golf GRY rhythmic-gymnastics GTR trampoline-gymnastics \
    HBL handball HOC hockey IHO ice-hockey JUD judo KTE karate LUG luge MPN modern-pentathlon \
    MTB cycling-mountain-bike NCB nordic-combined OWS marathon-swimming ROW rowing RU7 rugby-sevens SAL sailing \
    SBD snowboard SHO shooting SJP ski-jumping SKB skateboarding SKN skeleton SMT ski-mountaineering SQU squash \
    SRF surfing SSK speed-skating STK short-track-speed-skating SWA artistic-swimming SWM swimming TEN tennis \
    TKW taekwondo TRI triathlon TTE table-tennis VBV beach-volleyball VVO volleyball WLF weightlifting \
    WPO water-polo WRE wrestling";

/// Gives the sport of a unit's code. A discipline that is not listed goes by its own code.
pub(super) fn sport(unit: &str) -> Option<&str> {
    let discipline = unit.get(..3)?;
    Some(DISCIPLINES.split(' ').skip_while(|word| *word != discipline).nth(1).unwrap_or(discipline))
}

/// Gives the event's code, with which a unit's code starts: 3 characters of discipline, 1 of gender and 18 of event. A
/// whole discipline's code names no event.
pub(super) fn event(unit: &str) -> Option<&str> {
    let event = unit.get(..22)?.trim_end_matches('-');
    (event.len() > 4).then_some(event)
}
