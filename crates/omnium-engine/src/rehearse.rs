//! Decides requests one after another through the code that a write uses, and saves nothing.

use std::collections::BTreeSet;

use omnium_core::Seq;
use omnium_core::decide::{self, Decision, Occasion, Request};
use omnium_core::digest::Digest;
use omnium_core::feed::{self, Builder, FeedFile, Memo};
use omnium_core::overlay::Overlay;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::sender::Sender;
use omnium_core::state::{Read, State};

use crate::save::is_logged;
use crate::view::View;

/// A longer rehearsal forgets what it has done so far, which bounds its memory. Its files are then all that it reached.
const MOST_REQUESTS_IN_MEMORY: usize = 25;

#[derive(Default)]
pub(crate) struct Rehearsed {
    /// The log's number after it.
    pub seq: Seq,
    pub files: Vec<String>,
    /// Those that would be sent something, or be told to start again.
    pub destinations: Vec<String>,
}

/// `None` for a file that the settings do not have, or that cannot be built.
fn digests(mut builder: Builder<'_>, names: &BTreeSet<String>) -> Result<Vec<Option<Digest>>, Refusal> {
    let digest = |name: &String| match builder.settings.file(name).ok().map(|file| builder.build(&file)) {
        Some(Err(refusal)) if refusal.code == Code::Unavailable => Err(refusal),
        built => Ok(built.and_then(Result::ok).map(|built| Digest::of_bytes(built.body.as_bytes()))),
    };
    names.iter().map(digest).collect()
}

impl View<'_> {
    /// With `only_held`, rows about records that do not exist are passed over.
    pub(crate) fn rehearse(
        &mut self,
        requests: impl Iterator<Item = Read<(Sender, Request)>>,
        only_held: bool,
        with_files: bool,
        mut each: impl FnMut(Decision),
    ) -> Result<Rehearsed, Refusal> {
        let (mut settings, mut seq, now, check) = (self.settings.clone(), self.seq, self.log_time(), self.shared.check);
        let (old, render, mut reached, mut is_whole) = (settings.clone(), self.shared.render, BTreeSet::new(), true);
        let mut state = Overlay::new(self);
        for (index, request) in (1..).zip(requests) {
            let (sender, mut request) = request?;
            if index % MOST_REQUESTS_IN_MEMORY == 0 {
                state.forget();
                is_whole = false;
            }
            if let (Request::Rows(batch), true) = (&mut request, only_held) {
                let mut sheets =
                    state.sheets(&batch.rows.iter().map(|row| row.record.clone()).collect::<Vec<_>>())?.into_iter();
                batch.rows.retain(|_| sheets.next().is_some_and(|sheet| sheet.exists()));
            }
            let decision = decide::decide(
                &mut state,
                &Occasion { settings: &settings, sender: &sender, seq, now, check },
                &request,
            )?;
            state.absorb(&decision);
            seq += i64::from(is_logged(&request, &decision));
            settings = decision.settings.clone().unwrap_or(settings);
            if with_files {
                reached.extend(feed::files_reached(&mut state, &settings, &decision.records)?);
            }
            each(decision);
        }
        if !settings.builds_all_like(&old) {
            let all = [feed::all_files(&mut state, &old)?, feed::all_files(&mut state, &settings)?];
            reached.extend(all.into_iter().flatten().filter(|file| !settings.builds_like(&old, file)));
        }
        let names: BTreeSet<String> = reached.iter().map(FeedFile::to_string).collect();
        let mut files = Vec::from_iter(names.iter().cloned());
        if is_whole {
            let after = digests(
                Builder { state: &mut state, settings: &settings, render, memo: &mut Memo::default() },
                &names,
            )?;
            state.forget();
            let before =
                digests(Builder { state: &mut state, settings: &old, render, memo: &mut Memo::default() }, &names)?;
            let mut differs = after.into_iter().zip(before).map(|(after, before)| after.is_some() && after != before);
            files.retain(|_| differs.next().unwrap_or(true));
        }
        let destinations =
            if with_files { self.destinations_taking(&settings.destinations, &files)? } else { Vec::new() };
        Ok(Rehearsed { seq, files, destinations })
    }
}
