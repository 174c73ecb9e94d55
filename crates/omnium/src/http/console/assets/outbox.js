// The queue of commands, and the last known state, that a scorer's device holds for one fixture. They are read from and
// written to local storage at each step, so they survive a reload, and two tabs share them.

/**
 * @typedef {{ id: string, type?: string, competitor?: string, void?: boolean, [member: string]: unknown }} Action
 * @typedef {{ detail: string, hint: string, code: string, status: number, action_id?: string, next_number?: number }} Refusal
 * @typedef {object} Command
 * @property {number} number
 * @property {Action[]} actions
 * @property {string} text
 * @property {string[]} [blanks] The names of the blanks of the key that made the command.
 * @property {number} [seen] The log number that a catch-up was worked out at. Other commands have none.
 * @property {boolean} [mayHaveLanded] Whether the command has been sent, and no refusal has come.
 * @property {Refusal} [refusal]
 * @typedef {object} State How the fixture stands, as the server tells it.
 * @property {number} seq
 * @property {number} time
 * @property {string} standing
 * @property {boolean} has_started
 * @property {boolean} is_new Whether the source has no action on the fixture yet.
 * @property {Record<string, { score: string, detail: string, rank: number | null }>} sides
 * @property {{ id: string, text: string }[]} recent
 * @property {string[]} warnings
 * @property {Action[]} catch_up The actions that would make the source's own equal to the published ones.
 * @typedef {{ device: string, last: number, waiting: Command[], state: State, typed: Record<string, string> }} Held
 */

const MOST_ACTIONS_A_COMMAND = 500;
export const LONGEST_CALL_MS = 8_000;

export class Outbox {
  /**
   * @param {string} key
   * @param {State} state
   */
  constructor(key, state) {
    this.key = key;
    // The device gets a random name for each fixture, so that it cannot use a number twice after its storage is wiped.
    const device = [...crypto.getRandomValues(new Uint8Array(5))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    /** @type {Held} */
    this.blank = { device, last: 0, waiting: [], state, typed: {} };
  }

  /** @returns {Held} */
  read() {
    return JSON.parse(localStorage.getItem(this.key) ?? JSON.stringify(this.blank));
  }

  /** Returns the storage keys of the other outboxes on this device in which commands still wait. */
  others() {
    const waits = (/** @type {string} */ key) => JSON.parse(localStorage.getItem(key) ?? "{}").waiting?.length > 0;
    return Object.keys(localStorage).filter((key) => key.startsWith("omnium/") && key !== this.key && waits(key));
  }

  /** @param {(held: Held) => void} change */
  change(change) {
    const held = this.read();
    change(held);
    localStorage.setItem(this.key, JSON.stringify(held));
  }
}

/**
 * Keeps a state that the server has sent, unless the device holds a newer one.
 * @param {Held} held
 * @param {State} state
 */
export function learn(held, state) {
  // Answers can cross. A much later answer is kept whatever its log number, since a restored log can go back.
  const later = state.time - held.state.time;
  if (state.seq > held.state.seq || (state.seq === held.state.seq && later >= 0) || later > LONGEST_CALL_MS) held.state = state;
}

/**
 * Adds a command to the queue. An action that has no id is given one that no other device can give.
 * @param {Held} held
 * @param {Partial<Action>[]} actions
 * @param {string} text
 * @param {Partial<Command>} [more]
 */
export function enqueue(held, actions, text, more) {
  const number = ++held.last;
  const named = actions.map((action, place) => ({ id: `${held.device}-${number}${place ? `.${place}` : ""}`, ...action }));
  held.waiting.push({ number, actions: named, text, ...more });
}

/**
 * Queues the commands that make the published actions this source's own.
 * @param {Held} held
 */
export function catchUp(held) {
  const { catch_up: actions, seq } = held.state;
  for (let from = 0; from < actions.length; from += MOST_ACTIONS_A_COMMAND) {
    enqueue(held, actions.slice(from, from + MOST_ACTIONS_A_COMMAND), "The published actions", { seen: seq });
  }
}

/**
 * Returns the actions that are not voided, newest first: those that wait, then those that the server has.
 * @param {Held} held
 * @returns {{ ids: string[], text: string, isWaiting: boolean }[]}
 */
export function standing({ waiting, state }) {
  const actions = waiting.flatMap((command) => command.actions);
  const voided = new Set(actions.filter((action) => action.void).map((action) => action.id));
  const own = waiting.filter((command) => command.seen === undefined).reverse();
  const lines = own.map(({ actions, text }) => ({ ids: actions.map((action) => action.id), text, isWaiting: true }));
  const listed = new Set(lines.flatMap((line) => line.ids));
  const landed = state.recent.filter(({ id }) => !listed.has(id)).map(({ id, text }) => ({ ids: [id], text, isWaiting: false }));
  return [...lines, ...landed].filter((line) => !line.ids.some((id) => voided.has(id)));
}

/**
 * Takes actions back. A command that has never left the device is dropped. Any other may have landed, so its actions
 * are voided.
 * @param {Held} held
 * @param {string[]} ids
 */
export function undo(held, ids) {
  const isUnsent = (/** @type {Command} */ command) => !command.mayHaveLanded && command.seen === undefined && command.actions[0].id === ids[0];
  if (held.waiting.some(isUnsent)) held.waiting = held.waiting.filter((command) => !isUnsent(command));
  else enqueue(held, ids.map((id) => ({ id, void: true })), "Undo");
}
