//! Tries a destination step by step, by the same code that delivers.

use jiff::Timestamp;
use omnium_core::settings::{Transport, TransportKind};
use serde::Serialize;

use super::{DestinationClient, ErrorScope, Job, OutgoingFile, SendProgress, SendStep, TransportError};

const BODY: &[u8] = br#"{"type":"omnium.test"}"#;

#[derive(Debug, Serialize)]
pub struct StepResult {
    pub step: &'static str,
    pub ok: bool,
    pub detail: String,
    pub hint: Option<String>,
}

/// Each step in order, up to the first that fails.
pub async fn test(transport: &Transport, now: Timestamp) -> Vec<StepResult> {
    let (mut link, mut trail) = (DestinationClient::new(transport), SendProgress::for_test());
    let id = format!("omnium-test-{}", now.as_microsecond());
    // Not `.json`, so that whatever watches the folder for feeds lets it be.
    let name = format!("{id}.tmp");
    let parcel = OutgoingFile { name, version: 0, id, content_type: "application/json", body: BODY.into(), now };
    let failed = steps(&mut link, &parcel, &mut trail).await.err().map(|snag| {
        let step = snag.step.unwrap_or(trail.step());
        (step, link.failure(snag, &trail))
    });
    let passed = trail.into_passed().into_iter().filter(|(step, _)| failed.as_ref().is_none_or(|(at, _)| step < at));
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
    parcel: &OutgoingFile,
    trail: &mut SendProgress,
) -> Result<(), TransportError> {
    let written = link.work(Job::Put(parcel), trail).await;
    if written.is_ok() || trail.step() == SendStep::Replace {
        trail.pass(SendStep::Write, || format!("wrote {}", parcel.name));
    }
    written?;
    if matches!(link.transport.kind, TransportKind::Webhook(_)) {
        return Ok(());
    }
    if let Err(snag) = link.work(Job::Put(parcel), trail).await {
        if snag.reach != ErrorScope::Host {
            drop(link.work(Job::Remove(&parcel.name), &mut SendProgress::for_send()).await);
        }
        return Err(snag.at(SendStep::Replace));
    }
    trail.pass(SendStep::Replace, || "replaced it".to_owned());
    link.work(Job::Remove(&parcel.name), trail).await.map_err(|snag| {
        let hint = format!("remove {} by hand; delivery itself needs no right to delete", parcel.name);
        TransportError::new(snag.fault.cause, hint).at(SendStep::Remove)
    })?;
    trail.pass(SendStep::Remove, || "removed it".to_owned());
    Ok(())
}
