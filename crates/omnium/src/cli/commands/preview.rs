//! `omnium preview` prints what a custom feed would give, before its settings are applied.

use clap::Args;
use omnium_core::base::error::InputError;
use omnium_core::base::text::{counted, quote, shorten};
use omnium_core::feed::lint_feed;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::settings::file_name::FeedFile;
use serde_json::json;

use super::apply::read_settings;
use crate::cli::print::{note, reply};
use crate::cli::{Context, Outcome};

#[derive(Args)]
pub(crate) struct Preview {
    /// A settings file, applied or not; - for stdin
    settings: String,
    /// The code of one of its feeds
    feed: String,
    /// The file to print [default: the first that has items]
    file: Option<String>,
}

impl Preview {
    pub fn run(self, context: &Context) -> Outcome {
        let settings = read_settings(&self.settings)?.settings;
        let codes: Vec<&str> = settings.feeds.iter().map(|feed| feed.code.as_str()).collect();
        let Some(feed) = settings.feeds.iter().find(|feed| feed.code == self.feed) else {
            return Err(Refusal::of(Code::NotFound, InputError::unknown("feed", &self.feed, &codes)));
        };
        let named = self.file.as_deref().map(|name| {
            settings.file(name).ok().filter(|file| file.feed() == feed.code).ok_or_else(|| {
                let cause = format!("{} is not a file of {}", quote(name), feed.code);
                Refusal::new(Code::NotFound, cause, format!("its files are named {}", feed.file()))
            })
        });
        let named = named.transpose()?;
        let (files, shown) = context.open()?.read(&settings.code, |txn| {
            reply::warn(&lint_feed(txn, feed)?);
            let mut files = Vec::new();
            let mut shown = None;
            // Every file is built, so that a record which the layout cannot handle is found now.
            for file in txn.files_of_feed(&settings, &feed.code)? {
                let built = txn.feed_under(&settings, &file)?;
                if !built.is_empty || file.always_exists() {
                    files.push(file.to_string());
                    shown.get_or_insert((file, built.body));
                }
            }
            let shown = match named {
                Some(file) => Some(txn.feed_under(&settings, &file).map(|built| (file, built.body))?),
                None => shown,
            };
            Ok((files, shown))
        })?;
        let (name, body) = shown.map(|(file, body)| (FeedFile::to_string(&file), body)).unzip();
        if !context.json {
            note(&format!("{} has {}: {}", feed.code, counted(files.len(), "file"), shorten(&files.join(", "), 500)));
            match &name {
                Some(name) => note(&format!("This is {name}:")),
                None => note("No record that it takes has all the values in its name yet."),
            }
        }
        context.print(&json!({"files": files, "file": name, "body": body}), |_| body.clone().unwrap_or_default())
    }
}
