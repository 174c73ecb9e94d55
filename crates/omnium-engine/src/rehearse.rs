//! Decides requests one after another through the code that a write uses, and saves nothing.

use std::collections::{BTreeMap, BTreeSet};

use omnium_core::Seq;
use omnium_core::decide::{self, Decision, Occasion, Request};
use omnium_core::digest::Digest;
use omnium_core::feed::{self, FeedFile};
use omnium_core::overlay::Overlay;
use omnium_core::refusal::Refusal;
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
}

fn digests<'a>(state: &mut Overlay<'_>, files: &'a BTreeSet<FeedFile>) -> Read<BTreeMap<&'a FeedFile, Digest>> {
    files.iter().map(|file| Ok((file, Digest::of_bytes(feed::build(state, file)?.as_bytes())))).collect()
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
        let (old_zone, mut reached, mut is_whole) = (settings.timezone.clone(), BTreeSet::new(), true);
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
                reached.extend(feed::files_reached(&mut state, &settings.timezone, &decision.records)?);
            }
            each(decision);
        }
        if settings.timezone != old_zone {
            reached.extend(feed::all_files(&mut state, &old_zone)?);
            reached.extend(feed::all_files(&mut state, &settings.timezone)?);
        }
        let mut files: Vec<&FeedFile> = reached.iter().collect();
        if is_whole {
            let after = digests(&mut state, &reached)?;
            state.forget();
            let before = digests(&mut state, &reached)?;
            files.retain(|file| before[file] != after[file]);
        }
        Ok(Rehearsed { seq, files: files.into_iter().map(FeedFile::to_string).collect() })
    }
}
