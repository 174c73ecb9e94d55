//! The pages of what people have left open: overrides, and the identities to review.

use omnium_core::model::path::Path;
use omnium_core::rules::identity::{IdentityReview, ReviewState};

use super::prelude::*;

const OVERRIDES_PER_PAGE: usize = 100;
/// A page of reviews is short, because each is compared with all the names that it could be.
const REVIEWS_PER_PAGE: usize = 20;

/// Renders the button that ends an override.
pub(super) fn release(context: &PageContext<'_>, record: &RecordRef, path: &Path) -> Markup {
    context.button("", "Let the feed decide", &json!({"type": "release", "record": record, "paths": [path]}))
}

pub(super) fn paging(context: &PageContext<'_>, limit: usize) -> Paging {
    Paging { after: context.request.query.get("from").map(str::to_owned), limit }
}

pub(in crate::http::console) fn overrides(context: &PageContext<'_>, txn: &mut ReadTxn<'_>) -> PageResult {
    let page = txn.overrides(&paging(context, OVERRIDES_PER_PAGE))?;
    let rows = html! { @for open in &page.items { tr data-key={ (open.record) "/" (open.path) } {
        td { (context.link(&open.record)) div.dim { (context.path(&open.path.to_string())) } }
        td { (context.value(&open.path, &open.value)) }
        td {
            @if let Some(source) = &open.feed_source { (context.value(&open.path, &open.feed_value)) div.dim { (source) } } @else { span.dim { "nothing" } }
            @if open.agrees { (badge("good", "Agrees")) } @if open.orphaned { (state("orphaned")) }
        }
        td { (open.signed.by) ", " (context.time(open.signed.time)) div.dim { (open.signed.reason.as_deref().unwrap_or_default()) } }
        td { (release(context, &open.record, &open.path)) }
    } } };
    let table = table_or(
        "Nothing is set by hand.",
        "Overrides",
        &["Record", "Set by hand", "The feed says", "By", "_Release"],
        rows,
    );
    let body = html! { section.panel { (table) (cursor_pager(context.request, page.next, ["First", "More"])) } };
    Ok(Page::new("Overrides", body).lead(html! { "Each stays until somebody lets the feed decide." }))
}

/// Renders one of a source's keys that needs review, with the buttons that link it to a record.
fn review_item(
    context: &PageContext<'_>,
    IdentityReview { record, state: review_state, source, key, name, suggestions }: &IdentityReview,
) -> Markup {
    let link = |to: Option<&RecordRef>| json!({"type": "link", "record": record, "to": to});
    html! { li.need.warning[*review_state == ReviewState::Waiting] data-key=(record) {
        div.line { (state(review_state.name())) b { (name) } span.dim { (source) "’s " (record.kind) " " code { (key) } } }
        @for suggestion in suggestions { div.line data-key=(suggestion.record) {
            (context.button("", "It is this one", &link(Some(&suggestion.record))))
            a href=(context.url(&suggestion.record)) { (suggestion.name) } span.dim { (suggestion.why) }
        } }
        div.tools {
            (context.button("", "It is a new one", &link(None)))
            (context.ask("Another", &link(None), |form| form.input("to", "The record that it is", &format!("{}/", record.kind), "")))
        }
    } }
}

pub(in crate::http::console) fn review(context: &PageContext<'_>, txn: &mut ReadTxn<'_>) -> PageResult {
    let page = txn.review(&paging(context, REVIEWS_PER_PAGE))?;
    let body = html! { section.panel {
        @if page.items.is_empty() { (empty("Nothing waits to be linked.")) } @else { ul.needs { @for review in &page.items { (review_item(context, review)) } } }
        (cursor_pager(context.request, page.next, ["First", "More"]))
    } };
    Ok(Page::new("Identity", body).lead(html! { "Keys that may be records we hold, whose rows wait; then new competitors, who are published meanwhile." }))
}
