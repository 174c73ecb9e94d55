//! A real server that is left alone at night, and the channels that it can wake somebody by.

use super::shell::BINARY;
use super::upstream::{Asked, Upstream, body, status};
use super::*;

pub const AT_ONCE: &str = "hold = '0s'\ngroup_for = '20ms'";

pub struct Night {
    pub server: Server,
    pub database: Database,
    pub slack: Upstream,
    pub hook: Upstream,
}

impl Asked {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// Of a message to Slack.
    pub fn text(&self) -> String {
        self.json()["text"].as_str().unwrap().to_owned()
    }
}

impl Night {
    /// `alerts` are keys of `[alerts]`. The sources `table` and `feed` are declared, and `more` follows them.
    pub fn with(alerts: &str, more: &str) -> Self {
        Self::on(Database::new(), alerts, more, &[])
    }

    pub fn on(database: Database, alerts: &str, more: &str, flags: &[&str]) -> Self {
        let slack = Upstream::new(|_| body("ok"));
        let hook = Upstream::new(|_| status(204));
        database.write("slack", format!("{}/services/T0/B0/hush", slack.url));
        let channels = format!(
            "[[channel]]\ncode = 'slack'\ntype = 'slack'\nurl = 'file:slack'\n[[channel]]\ncode = 'hook'\ntype = 'webhook'\nurl = '{}'",
            hook.url
        );
        let file = settings(&format!("disagree_after = '0s'\n[alerts]\n{alerts}\n{channels}{SCORERS}{more}"));
        database.write("games.toml", file).omnium("apply games.toml").ok();
        database.omnium("user add boss --role admin").ok();
        Self { server: Server::start(database.command(BINARY).arg("serve").args(flags)), database, slack, hook }
    }

    /// A command without its competition and sender.
    #[track_caller]
    pub fn order(&self, line: &str) -> &Self {
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        self.database.omnium(&format!("{verb} games {rest} --as boss")).ok();
        self
    }

    /// Whatever becomes of it.
    pub fn import(&self, source: &str, text: impl ToString) -> &Self {
        self.database.piped(&text.to_string(), &format!("import games {source} -"));
        self
    }

    pub fn claim(&self, source: &str, name: &str, fields: Value) -> &Self {
        self.import(source, row(name, fields))
    }

    pub fn beat(&self, source: &str, beat: Value) -> &Self {
        let token = self.database.omnium(&format!("token create --source games/{source}")).ok();
        assert_eq!(self.server.post(token.trim(), "heartbeat", beat).status, 204);
        self
    }

    /// Every item that the webhook has had.
    pub fn items(&self) -> Vec<Value> {
        self.hook.asked().iter().flat_map(|asked| asked.json()["items"].as_array().unwrap().clone()).collect()
    }

    /// Waits until both channels have had it.
    #[track_caller]
    pub fn hears(&self, event: &str, kind: &str) -> Value {
        let is_it = |item: &Value| item["event"] == event && item["kind"] == kind;
        let item = eventually(&format!("the webhook hears {kind} {event}"), || self.items().into_iter().find(is_it));
        let label = if event == "opened" { &item["severity"] } else { &item["event"] };
        let line = format!("{} #{} {kind}: ", label.as_str().unwrap().to_uppercase(), item["id"]);
        eventually(&format!("Slack hears {line}"), || {
            self.slack.asked().into_iter().find(|asked| asked.text().contains(&line))
        });
        item
    }

    pub fn status(&self) -> Value {
        self.database.omnium("status games --json").json()
    }
}
