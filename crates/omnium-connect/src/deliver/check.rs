//! Tries a destination step by step, by the same code that delivers.

use jiff::Timestamp;
use omnium_core::settings::{Transport, TransportKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::{DestinationClient, ErrorScope, Job, OutgoingFile, SendProgress, SendStep, TransportError};

const TEST_BODY: &[u8] = br#"{"type":"omnium.test"}"#;

/// The outcome of one step in a test of a destination.
#[derive(Debug, Serialize, JsonSchema)]
pub struct StepResult {
    /// The step's name, such as "connect", "sign in" or "write".
    pub step: &'static str,
    /// Whether the step succeeded.
    pub ok: bool,
    /// What the step did, or why it failed.
    pub detail: String,
    /// What to do about the failure, or null if the step succeeded.
    pub hint: Option<String>,
}

/// Tests a destination with a small file, and gives the result of each step in order, up to the first that fails.
pub async fn test(transport: &Transport, now: Timestamp) -> Vec<StepResult> {
    let mut client = DestinationClient::new(transport);
    let mut progress = SendProgress::for_test();
    let id = format!("omnium-test-{}", now.as_microsecond());
    // The name does not end in `.json`, so that whatever watches the folder for feeds lets the file be.
    let name = format!("{id}.tmp");
    let outgoing = OutgoingFile { name, version: 0, id, content_type: "application/json", body: TEST_BODY.into(), now };
    let failed = run_steps(&mut client, &outgoing, &mut progress).await.err().map(|error| {
        let step = error.step.unwrap_or(progress.step());
        (step, client.failure(error, &progress))
    });
    let passed = progress.into_passed().into_iter().filter(|(step, _)| failed.as_ref().is_none_or(|(at, _)| step < at));
    let mut results: Vec<_> =
        passed.map(|(step, detail)| StepResult { step: step.name(), ok: true, detail, hint: None }).collect();
    if let Some((_, failure)) = failed {
        results.push(StepResult { step: failure.step, ok: false, detail: failure.cause, hint: Some(failure.hint) });
    }
    results
}

/// Writes the test file, replaces it and removes it. A webhook is only sent it once.
async fn run_steps(
    client: &mut DestinationClient,
    outgoing: &OutgoingFile,
    progress: &mut SendProgress,
) -> Result<(), TransportError> {
    let written = client.run(Job::Put(outgoing), progress).await;
    if written.is_ok() || progress.step() == SendStep::Replace {
        progress.pass(SendStep::Write, || format!("wrote {}", outgoing.name));
    }
    written?;
    if matches!(client.transport.kind, TransportKind::Webhook(_)) {
        return Ok(());
    }
    if let Err(error) = client.run(Job::Put(outgoing), progress).await {
        if error.scope != ErrorScope::Host {
            drop(client.run(Job::Remove(&outgoing.name), &mut SendProgress::for_send()).await);
        }
        return Err(error.at(SendStep::Replace));
    }
    progress.pass(SendStep::Replace, || "replaced it".to_owned());
    client.run(Job::Remove(&outgoing.name), progress).await.map_err(|error| {
        let hint = format!("remove {} by hand; delivery itself needs no right to delete", outgoing.name);
        TransportError::new(error.message.cause, hint).at(SendStep::Remove)
    })?;
    progress.pass(SendStep::Remove, || "removed it".to_owned());
    Ok(())
}
