//! Tries each step of a send, for a person who is setting a destination up.

use jiff::Timestamp;
use omnium_connect::deliver;
use omnium_connect::deliver::StepResult;
use omnium_core::settings::Destination;
use schemars::JsonSchema;
use serde::Serialize;

/// The outcome of trying each step of a send to a destination.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Trial")]
pub struct DestinationTest {
    pub destination: String,
    pub ok: bool,
    /// The steps that were tried, in order, up to the first that failed.
    pub steps: Vec<StepResult>,
}

impl DestinationTest {
    pub async fn run(destination: &Destination, now: Timestamp) -> Self {
        let steps = deliver::test(&destination.transport, now).await;
        Self { destination: destination.code.clone(), ok: steps.iter().all(|step| step.ok), steps }
    }
}
