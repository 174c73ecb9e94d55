//! A small push of native rows, which is what a live source sends all day. It reads nothing before its turn to write,
//! and holds no thread while it waits: what it was read under is checked under the lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use omnium_core::decide::{ClaimPrefetch, IncomingClaim};
use omnium_core::formats::Lookup;
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::Format;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tracing::Instrument;

use super::import::{GuardVerdict, PlannedRun};
use super::parse::ParsedRun;
use super::plan::RowWindow;
use super::{Origin, Run};
use crate::CompetitionVersion;
use crate::imports::Imports;
use crate::txn::idempotency::RequestOptions;
use crate::writer::{Prefetch, writer_has_stopped};

/// Reading this much holds up the other requests of its thread for well under a millisecond.
pub const MAX_PUSH_BYTES: usize = 8 * 1024;

impl Imports<'_> {
    /// The one call that does not block. `None` if nothing was done, and it takes [`Self::import`]: it is no such push,
    /// it has no row or one to reject, or the settings or the tokens have changed since `head`.
    pub async fn push(
        &self,
        head: &CompetitionVersion,
        origin: Origin,
        json: &[u8],
        sending: RequestOptions,
    ) -> Option<Result<Run, Refusal>> {
        let span = origin.span(&head.settings.code);
        let (planned, claims) = span.in_scope(|| self.read_push(head, origin, json, sending))?;
        let competition = head.settings.code.clone();
        let read_under = (head.settings_seq, head.access);
        let source = planned.stored.run.source.clone();
        let idempotency = planned.sending.idempotency.clone();
        let prefetch = Prefetch {
            competition: competition.clone(),
            source,
            claims,
            idempotency,
            runtime: Handle::try_current().ok()?,
        };
        let (reply, answer) = oneshot::channel();
        self.engine.enqueue(
            &head.settings.code,
            Some(prefetch),
            move |connection, shared| {
                let mut txn = connection.lock(shared, &competition)?;
                if (txn.settings_seq, txn.access) == read_under { Ok(txn.admit(&planned)?.1) } else { Ok(None) }
            },
            move |answer| drop(reply.send(answer)),
        );
        let answer: Result<Option<Run>, Refusal> =
            answer.instrument(span.clone()).await.unwrap_or_else(|_| Err(writer_has_stopped()));
        if let Ok(Some(run)) = &answer {
            span.record("id", run.id);
        }
        answer.transpose()
    }

    fn read_push(
        &self,
        head: &CompetitionVersion,
        origin: Origin,
        json: &[u8],
        sending: RequestOptions,
    ) -> Option<(PlannedRun, Vec<ClaimPrefetch>)> {
        let input = head.settings.source(origin.source.as_str()).ok()?.input(Some(&origin.input)).ok()?;
        let is_native = !input.has_mapping() && input.file_options.format.is_none_or(|format| format == Format::Json);
        let is_small = json.len() <= MAX_PUSH_BYTES && matches!(json.trim_ascii_start().first(), Some(b'{' | b'['));
        if !is_native || !is_small || input.complete || sending.dry_run {
            return None;
        }
        let has_asked = Arc::new(AtomicBool::new(false));
        let asked = has_asked.clone();
        let lookup: Lookup = Arc::new(move |_, _| asked.swap(true, Ordering::Relaxed));
        let mut said = Vec::new();
        let mut number = 0;
        let parsed = self.parse_under(head, origin, &[(json, Some(Format::Json))], &lookup, |row| {
            number += 1;
            said.extend(IncomingClaim::all_of(number, row));
        });
        let ParsedRun { stored, rejected, chunks, .. } = parsed.ok()?.ok().filter(|all| all.rejected.is_empty())?;
        let [rows] = IncomingClaim::plan(said, 0, stored.batch_limits()).try_into().ok()?;
        let mut batch = RowWindow(rows, None).batch(&stored);
        let claims = batch.name_claims();
        let verdict = GuardVerdict::AtOnce(batch.rows);
        let planned = PlannedRun { guards: input.guards, stored, verdict, chunks, rejected, sending };
        (!has_asked.load(Ordering::Relaxed)).then_some((planned, claims))
    }
}
