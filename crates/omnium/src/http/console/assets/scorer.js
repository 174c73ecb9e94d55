// The scorer app. It knows no sport's rules: a key holds its actions, and the server says what they come to.

import { LONGEST_CALL_MS, Outbox, catchUp, enqueue, learn, standing, undo } from "./outbox.js";
import { follow, pulse } from "./stream.js";

/** @import { Command, Held, Refusal, State } from "./outbox.js" */

const BEAT_MS = 5_000;
const RETRY_MS = 1_000;

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const all = (/** @type {string} */ selector, root = app) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
const blanks = (root = app) => /** @type {HTMLInputElement[]} */ (all(".blanks [name]", root));
const app = byId("app");
const { competition, record, source = "", state = "" } = app.dataset;
const outbox = new Outbox(`omnium/${competition}/${record}/${source}`, JSON.parse(state));

/** The reason that the last call to the server failed, or an empty string if it got through. */
let trouble = "";
let isSending = false;
/** @type {string[]} The warnings in the answer to the last command. */
let remarks = [];

/**
 * @param {string} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {string} label
 * @param {(held: Held) => void} change
 */
function button(label, change) {
  return make("button", { type: "button", onclick: () => act(change) }, label);
}

/**
 * Replaces an element's children, but only if `facts` have changed, so that a finger or a half-typed fix is not
 * disturbed.
 * @param {HTMLElement} place
 * @param {unknown} facts
 * @param {() => Node[]} children
 */
function fill(place, facts, children) {
  if (place.dataset.facts === JSON.stringify(facts)) return;
  place.dataset.facts = JSON.stringify(facts);
  place.replaceChildren(...children());
}

/**
 * Makes the banner of a refused action, with a field for each of its members, and buttons to send it again or discard
 * it.
 * @param {Command} command
 * @param {Refusal} refusal
 */
function mender({ actions, text, blanks = [] }, refusal) {
  const place = Math.max(0, actions.findIndex((action) => action.id === refusal.action_id));
  const all = { ...Object.fromEntries(blanks.map((name) => [name, ""])), ...actions[place] };
  const members = Object.entries(all).filter(([name, value]) => !["id", "type"].includes(name) && typeof value === "string");
  const fields = members.map(([name, value]) => /** @type {HTMLInputElement} */ (make("input", { name, value })));
  const again = (/** @type {Held} */ held) => {
    const [first] = held.waiting;
    if (first.seen !== undefined) first.seen = held.state.seq;
    if (refusal.next_number) {
      held.last = Math.max(held.last, refusal.next_number - 1);
      for (const command of held.waiting) command.number = ++held.last;
    }
    for (const { name, value } of fields) first.actions[place][name] = value || undefined;
    delete first.refusal;
  };
  const discard = (/** @type {Held} */ held) => {
    const [first] = held.waiting;
    first.actions.splice(place, refusal.action_id ? 1 : first.actions.length);
    delete first.refusal;
    if (first.actions.length === 0) held.waiting.shift();
  };
  return make("div", { className: "banner bad" },
    make("p", {}, make("b", {}, `Refused: ${text}. `), `${refusal.detail}; ${refusal.hint}. Nothing after it is sent until you decide.`),
    make("div", { className: "fields" }, ...fields.map((field) => make("label", {}, field.name, field))),
    make("div", { className: "buttons" }, button("Send it again", again), button("Discard it", discard)));
}

function draw() {
  const held = outbox.read();
  const { state, waiting } = held;
  const [first] = waiting;
  const queued = waiting.flatMap((command) => command.actions);
  const lines = standing(held);
  const count = waiting.length > 0 ? ` · ${waiting.length} waiting` : "";
  pulse(!trouble && !first?.refusal, first?.refusal ? `Refused${count}` : trouble ? trouble + count : count ? `Sending${count}` : "● All sent");
  fill(byId("standing"), state.standing, () => [new Text(state.standing || "Not started")]);
  for (const pad of all("[data-side]")) {
    const side = state.sides[pad.dataset.side ?? ""];
    const more = waiting.filter((command) => command.seen === undefined && command.actions[0].competitor === pad.dataset.side).length;
    const place = side?.rank && !pad.closest(".duel") ? `Place ${side.rank} · ` : "";
    all(".score", pad)[0].textContent = side?.score || "–";
    all(".detail", pad)[0].textContent = place + (side?.detail ?? "");
    all(".waiting", pad)[0].textContent = more > 0 && (trouble || first.refusal) ? `+${more} waiting` : "";
  }
  const isUnderWay = state.has_started || queued.some((action) => action.type === "start");
  for (const key of all("[data-when]")) key.hidden = (key.dataset.when === "under_way") !== isUnderWay;
  const stranded = outbox.others();
  const offersCatchUp = !state.is_new && state.catch_up.length > 0 && waiting.length === 0;
  const warnings = [...state.warnings, ...remarks.filter((remark) => !state.warnings.some((own) => own.endsWith(remark.slice(1))))];
  fill(byId("warnings"), [first?.refusal, warnings, offersCatchUp, trouble === "Signed out", stranded], () => [
    ...stranded.map((key) => {
      const [, code, , id, ...speaker] = key.split("/");
      const href = `/console/${code}/score/${id}?for=${speaker.join("/")}`;
      return make("p", { className: "banner bad" }, make("a", { href }, `Actions of ${id} still wait on this device. Open it to send them.`));
    }),
    ...(trouble === "Signed out" ? [make("p", { className: "banner bad" }, make("a", { href: `/sign-in?next=${encodeURIComponent(location.pathname + location.search)}` }, "Sign in again. What waits is kept."))] : []),
    ...(first?.refusal ? [mender(first, first.refusal)] : []),
    ...warnings.map((warning) => make("p", { className: "banner" }, warning)),
    ...(offersCatchUp ? [make("div", { className: "banner" }, "The published actions are another source's, and differ from yours.", button("Carry on from the published ones", catchUp))] : []),
  ]);
  const undoKey = /** @type {HTMLButtonElement} */ (byId("undo"));
  undoKey.disabled = lines.length === 0;
  undoKey.textContent = lines.length > 0 ? `Undo: ${lines[0].text}` : "Undo";
  fill(byId("recent"), lines, () => lines.slice(0, 30).map(({ ids, text, isWaiting }) =>
    make("li", {}, make("span", {}, text), isWaiting ? make("span", { className: "badge warn" }, "Waiting") : button("Strike out", (held) => strike(held, ids)))));
}

/**
 * Queues the published actions if the source has none yet, so that a scorer who joins late starts from them.
 * @param {Held} held
 */
function join(held) {
  if (held.state.is_new && held.waiting.length === 0) catchUp(held);
}

/**
 * @param {Held} held
 * @param {string[]} ids
 */
function strike(held, ids) {
  join(held);
  undo(held, ids);
}

/**
 * Posts the fields to this page, and sets `trouble`. It returns nothing if the call failed, and may be made again.
 * @param {Record<string, string>} fields
 * @returns {Promise<{ state: State, warnings?: string[], refusal?: Refusal } | undefined>}
 */
async function call(fields) {
  try {
    const body = new URLSearchParams({ source, ...fields });
    const response = await fetch(location.pathname, { method: "POST", body, signal: AbortSignal.timeout(LONGEST_CALL_MS) });
    const answer = response.ok ? await response.json() : undefined;
    const isTaken = answer && (answer.refusal?.status ?? 0) < 500;
    trouble = isTaken ? "" : response.status === 401 ? "Signed out" : `Server error ${answer?.refusal.status ?? response.status}`;
    return isTaken ? answer : undefined;
  } catch {
    trouble = "Offline";
  }
}

/**
 * Sends the waiting commands one at a time, in order. A command whose answer is lost is sent again under the same
 * number, and counts once.
 */
async function send() {
  if (isSending) return;
  isSending = true;
  try {
    for (let held = outbox.read(); held.waiting.length > 0 && !held.waiting[0].refusal; held = outbox.read()) {
      const { number, actions, seen } = held.waiting[0];
      outbox.change(({ waiting: [first] }) => { first.mayHaveLanded = true; });
      const answer = await call({ device: held.device, number: `${number}`, seen: `${seen ?? ""}`, actions: JSON.stringify(actions) });
      if (!answer) break;
      remarks = answer.warnings ?? [];
      outbox.change((held) => {
        const [first] = held.waiting;
        learn(held, answer.state);
        if (first?.number !== number) return;
        if (answer.refusal) Object.assign(first, { refusal: answer.refusal, mayHaveLanded: false });
        else held.waiting.shift();
      });
      draw();
      if (answer.refusal) byId("warnings").scrollIntoView({ block: "center" });
    }
  } finally {
    isSending = false;
    draw();
  }
}

/**
 * Fetches the fixture's state, with a heartbeat if `isBeat` is set. Only a device that has scored sends heartbeats, so
 * that somebody who is just looking cannot hide a dead device. A device that is stuck on a refusal sends none.
 */
async function look(isBeat = false) {
  const { last, waiting } = outbox.read();
  const answer = await call({ beat: isBeat && last > 0 && !waiting[0]?.refusal ? "1" : "" });
  if (answer) outbox.change((held) => learn(held, answer.state));
  draw();
}

/**
 * Applies a change to the outbox, then redraws and sends what waits.
 * @param {(held: Held) => void} change
 */
function act(change) {
  try {
    outbox.change(change);
  } catch {
    return alert("This device cannot store the action, so it is not entered. Make room on it, or use another.");
  }
  draw();
  send();
}

/** @param {HTMLInputElement} blank */
const keyOf = (blank) => `${/** @type {HTMLElement} */ (blank.closest(".pad")).dataset.side ?? ""}/${blank.name}`;

/** Saves what is typed in the blanks, so that it survives a reload. */
function keepTyped() {
  outbox.change((held) => { held.typed = Object.fromEntries(blanks().filter((blank) => blank.value).map((blank) => [keyOf(blank), blank.value])); });
}

/**
 * Queues a key's actions, with the values of its blanks in the first of them.
 * @param {HTMLElement} key
 */
function press(key) {
  const pad = /** @type {HTMLElement} */ (key.closest(".pad"));
  const filled = blanks(pad).filter(({ name, value }) => value.trim() && key.dataset.blanks?.split(" ").includes(name));
  const actions = JSON.parse(key.dataset.actions ?? "[]");
  for (const { name, value } of filled) actions[0][name] = value.trim();
  const once = filled.filter((blank) => "once" in blank.dataset);
  const text = [key.textContent, ...(pad.dataset.side ? [pad.ariaLabel] : []), ...once.map(({ name, value }) => `${name} ${value}`.replaceAll("_", " "))].join(", ");
  act((held) => {
    join(held);
    enqueue(held, actions, text, { blanks: key.dataset.blanks?.split(" ").filter(Boolean) });
  });
  for (const blank of once) blank.value = "";
  keepTyped();
}

app.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target.dataset.actions) press(target);
  else if (target.id === "undo") act((held) => strike(held, standing(held)[0].ids));
  else if (target.dataset.swap) {
    const [one, other] = blanks().filter((blank) => target.dataset.swap?.split(" ").includes(blank.name));
    [one.value, other.value] = [other.value, one.value];
    keepTyped();
  }
});
app.addEventListener("change", keepTyped);
app.addEventListener("keydown", ({ key, target }) => {
  if (key !== "Enter" || !(target instanceof HTMLInputElement) || !target.matches(".pad[data-side] > .blanks [data-once]")) return;
  if (target.value.trim()) press(all(".key.main", /** @type {HTMLElement} */ (target.closest(".pad")))[0]);
});
window.addEventListener("storage", draw);

outbox.change((held) => learn(held, outbox.blank.state));
for (const blank of blanks()) blank.value = outbox.read().typed[keyOf(blank)] ?? "";
draw();
send();
follow(look, 500);
setInterval(() => look(true), BEAT_MS);
setInterval(send, RETRY_MS);

// The first visit did not go through the service worker, so the worker is asked to cache this page now.
if ("serviceWorker" in navigator) {
  navigator.serviceWorker.register("/assets/offline.js", { scope: `/console/${competition}/score/` });
  navigator.serviceWorker.ready.then(({ active }) => active?.postMessage(location.href));
  navigator.serviceWorker.onmessage = () => { app.dataset.offline = "ready"; };
  navigator.storage.persist?.();
} else {
  byId("undo").before(make("p", { className: "hint" }, "Without HTTPS, this page cannot be reloaded while offline. What waits is kept all the same."));
}
