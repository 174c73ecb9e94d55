//! Tries a destination step by step, by the same code that delivers.

use jiff::Timestamp;
use omnium_core::settings::{Transport, TransportKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::{DestinationClient, ErrorScope, Job, OutgoingFile, SendProgress, SendStep, TransportError};

const BODY: &[u8] = br#"{"type":"omnium.test"}"#;

#[derive(Debug, Serialize, JsonSchema)]
pub struct StepResult {
    pub step: &'static str,
    pub ok: bool,
    pub detail: String,
    pub hint: Option<String>,
}

/// Each step in order, up to the first that fails.
pub async fn test(transport: &Transport, now: Timestamp) -> Vec<StepResult> {
    let mut link = DestinationClient::new(transport);
    let mut progress = SendProgress::for_test();
    let id = format!("omnium-test-{}", now.as_microsecond());
    // Not `.json`, so that whatever watches the folder for feeds lets it be.
    let name = format!("{id}.tmp");
    let outgoing = OutgoingFile { name, version: 0, id, content_type: "application/json", body: BODY.into(), now };
    let failed = steps(&mut link, &outgoing, &mut progress).await.err().map(|error| {
        let step = error.step.unwrap_or(progress.step());
        (step, link.failure(error, &progress))
    });
    let passed = progress.into_passed().into_iter().filter(|(step, _)| failed.as_ref().is_none_or(|(at, _)| step < at));
    let mut checked: Vec<_> =
        passed.map(|(step, detail)| StepResult { step: step.name(), ok: true, detail, hint: None }).collect();
    checked.extend(failed.map(|(_, failure)| StepResult {
        step: failure.step,
        ok: false,
        detail: failure.cause,
        hint: Some(failure.hint),
    }));
    checked
}

async fn steps(
    link: &mut DestinationClient,
    outgoing: &OutgoingFile,
    progress: &mut SendProgress,
) -> Result<(), TransportError> {
    let written = link.work(Job::Put(outgoing), progress).await;
    if written.is_ok() || progress.step() == SendStep::Replace {
        progress.pass(SendStep::Write, || format!("wrote {}", outgoing.name));
    }
    written?;
    if matches!(link.transport.kind, TransportKind::Webhook(_)) {
        return Ok(());
    }
    if let Err(error) = link.work(Job::Put(outgoing), progress).await {
        if error.reach != ErrorScope::Host {
            drop(link.work(Job::Remove(&outgoing.name), &mut SendProgress::for_send()).await);
        }
        return Err(error.at(SendStep::Replace));
    }
    progress.pass(SendStep::Replace, || "replaced it".to_owned());
    link.work(Job::Remove(&outgoing.name), progress).await.map_err(|error| {
        let hint = format!("remove {} by hand; delivery itself needs no right to delete", outgoing.name);
        TransportError::new(error.fault.cause, hint).at(SendStep::Remove)
    })?;
    progress.pass(SendStep::Remove, || "removed it".to_owned());
    Ok(())
}
