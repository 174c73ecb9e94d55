//! Sends a message to one of Slack's incoming webhooks.

use omnium_core::operations::alerting::message::Message;
use serde_json::json;

use super::Failure;
use super::post::JsonPost;

/// The longest text that is sent. Slack cuts text at 4,000 characters.
const MAX_CHARS: usize = 3_900;

/// Escapes `&`, `<` and `>`. These three are all that Slack acts on once `mrkdwn` and `link_names` are off, so no name
/// can ping anybody.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub(super) async fn send(post: &JsonPost, message: &Message) -> Result<(), Failure> {
    let text = escaped(&message.text(MAX_CHARS, |text| escaped(text).encode_utf16().count()));
    let body = json!({"text": text, "mrkdwn": false, "link_names": false, "unfurl_links": false});
    post.send(body.to_string(), &[]).await
}
