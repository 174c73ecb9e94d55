//! Decides requests one after another through the code that a write uses, and saves nothing.

use std::collections::BTreeSet;

use omnium_core::base::digest::Digest;
use omnium_core::base::error::StoreResult;
use omnium_core::decide::overlay::Overlay;
use omnium_core::decide::{DecideContext, Decision, Request};
use omnium_core::feed::{Contents, FeedBuilder, RenderCache};
use omnium_core::model::refusal::Refusal;
use omnium_core::model::sender::Sender;
use omnium_core::settings::Settings;
use omnium_core::settings::file_name::FeedFile;
use omnium_core::state::store::State;
use omnium_core::{Seq, decide, feed};

use crate::txn::ReadTxn;

/// A longer trial forgets what it has done so far, which bounds its memory. Its files are then all that it reached.
const MAX_REQUESTS_IN_MEMORY: usize = 25;
const MAX_BUILD_ERRORS: usize = 10;

#[derive(Default)]
pub(crate) struct DryRun {
    /// The log's number after it.
    pub seq: Seq,
    pub files: Vec<String>,
    /// Those that would be sent something, or be told to start again.
    pub destinations: Vec<String>,
    pub build_errors: Vec<String>,
}

/// A file's digest, and whether it is worth sending for the first time.
type Outcome = Result<(Digest, bool), Refusal>;

/// `None` for a file that the settings do not have.
fn outcomes(mut builder: FeedBuilder<'_>, names: &BTreeSet<String>) -> Vec<Option<Outcome>> {
    let outcome = |name: &String| {
        let file = builder.settings.file(name).ok()?;
        let built = builder.build(&file);
        Some(built.map(|built| (Digest::of_bytes(built.body.as_bytes()), !built.is_empty || file.always_exists())))
    };
    names.iter().map(outcome).collect()
}

impl ReadTxn<'_> {
    /// With `only_held`, rows about records that do not exist are passed over.
    pub(crate) fn try_out(
        &mut self,
        requests: impl Iterator<Item = StoreResult<(Sender, Request)>>,
        only_held: bool,
        with_files: bool,
        mut each: impl FnMut(Decision),
    ) -> Result<DryRun, Refusal> {
        let formats = self.shared.formats;
        let check = &|settings: &Settings| formats.check(settings);
        let render = &|contents: Contents<'_>| formats.render(contents);
        let now = self.log_time();
        let old = self.settings.clone();
        let mut settings = old.clone();
        let mut seq = self.seq;
        let mut reached = BTreeSet::new();
        let mut is_whole = true;

        let mut state = Overlay::new(self);
        for (index, request) in (1..).zip(requests) {
            let (sender, mut request) = request?;
            if index % MAX_REQUESTS_IN_MEMORY == 0 {
                state.forget();
                is_whole = false;
            }
            if let (Request::Rows(batch), true) = (&mut request, only_held) {
                let mut record_states = state
                    .record_states(&batch.rows.iter().map(|row| row.record.clone()).collect::<Vec<_>>())?
                    .into_iter();
                batch.rows.retain(|_| record_states.next().is_some_and(|record_state| record_state.exists()));
            }
            let decision = decide::decide(
                &mut state,
                &DecideContext { settings: &settings, sender: &sender, seq, now, check },
                &request,
            )?;
            state.absorb(&decision);
            seq += i64::from(decision.is_logged(&request));
            settings = decision.settings.clone().unwrap_or(settings);
            if with_files {
                reached.extend(feed::affected_files(&mut state, &settings, &decision.records)?);
            }
            each(decision);
        }
        if !settings.builds_all_like(&old) {
            let all = [feed::all_files(&mut state, &old)?, feed::all_files(&mut state, &settings)?];
            reached.extend(all.into_iter().flatten().filter(|file| !settings.builds_like(&old, file)));
        }
        let names: BTreeSet<String> = reached.iter().map(FeedFile::to_string).collect();
        let mut files = Vec::new();
        let mut build_errors = Vec::new();
        if is_whole {
            let after = outcomes(
                FeedBuilder { state: &mut state, settings: &settings, render, cache: &mut RenderCache::default() },
                &names,
            );
            state.forget();
            let before = outcomes(
                FeedBuilder { state: &mut state, settings: &old, render, cache: &mut RenderCache::default() },
                &names,
            );
            for (name, outcomes) in names.into_iter().zip(before.into_iter().zip(after)) {
                match outcomes {
                    (_, Some(Err(error))) => {
                        build_errors.push(format!("{name} cannot be built: {error}; {}", error.hint))
                    }
                    (Some(Ok((was, had_items))), Some(Ok((is, has_items))))
                        if was == is || !had_items && !has_items => {}
                    (None, Some(Ok((_, false)))) | (_, None) => {}
                    _ => files.push(name),
                }
            }
            build_errors.truncate(MAX_BUILD_ERRORS);
        } else {
            files.extend(names);
        }
        let destinations =
            if with_files { self.destinations_taking(&settings.destinations, &files)? } else { Vec::new() };
        Ok(DryRun { seq, files, destinations, build_errors })
    }
}
