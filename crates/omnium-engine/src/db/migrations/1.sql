-- Times are microseconds since 1970. {KEY} is text that sorts by its bytes.

-- `access` rises whenever a token is revoked or an account changes. `site` is where the database was adopted.
CREATE TABLE omnium_format (format BIGINT NOT NULL, access BIGINT NOT NULL, site TEXT NOT NULL, is_restored BIGINT NOT NULL);
INSERT INTO omnium_format VALUES (0, 0, '', 0);

-- Written to learn whether the database takes writes again.
CREATE TABLE probe (bytes {BYTES} NOT NULL);
INSERT INTO probe VALUES (CAST('' AS {BYTES}));

-- The number of each writer's last commit, by which it finds out what became of one whose answer was lost.
CREATE TABLE receipt (writer BIGINT PRIMARY KEY, number BIGINT NOT NULL) {OFTEN_UPDATED};

-- A competition's row is its lock. `seq` and `time` are those of its last log entry. `builds` counts the
-- builds that gave a file a version. `locks` counts the times that PostgreSQL has locked it. `duty` is the last that was taken by a command.
CREATE TABLE competition (
    id BIGINT PRIMARY KEY,
    code {KEY} NOT NULL UNIQUE,
    seq BIGINT NOT NULL,
    time BIGINT NOT NULL,
    settings_seq BIGINT NOT NULL,
    settings_digest TEXT NOT NULL,
    builds BIGINT NOT NULL DEFAULT 0,
    locks BIGINT NOT NULL DEFAULT 0,
    duty TEXT
);

CREATE TABLE setting (
    competition BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    saved TEXT NOT NULL,
    PRIMARY KEY (competition, seq)
);

CREATE TABLE log (
    competition BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    time BIGINT NOT NULL,
    sender TEXT NOT NULL,
    type TEXT NOT NULL,
    reason TEXT,
    details TEXT NOT NULL,
    PRIMARY KEY (competition, seq)
);
CREATE INDEX log_by_time ON log (competition, time);

-- `undo_bytes` counts the undo steps saved since the last whole one. The first `sealed` published actions, which are
-- those of `sealed_source`, are in `action` and not in `published` or `sheet`. `seal` holds their fold.
CREATE TABLE record (
    competition BIGINT NOT NULL,
    record {KEY} NOT NULL,
    undo_bytes BIGINT NOT NULL,
    sealed BIGINT NOT NULL,
    sealed_source TEXT,
    published TEXT,
    sheet TEXT NOT NULL,
    seal TEXT,
    PRIMARY KEY (competition, record)
);

CREATE TABLE action (
    competition BIGINT NOT NULL,
    record {KEY} NOT NULL,
    id {KEY} NOT NULL,
    place BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (competition, record, id)
) {ONLY_KEYS};

-- `since` and `run` are the places of runs. A repeat rewrites the order in place. They are in no index, and PostgreSQL's pages keep room
-- for a second copy of each row, so that it takes no new space.
CREATE TABLE claim (
    competition BIGINT NOT NULL,
    record {KEY} NOT NULL,
    id {KEY} NOT NULL,
    source {KEY} NOT NULL,
    input TEXT NOT NULL,
    since BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    own BIGINT,
    run BIGINT NOT NULL,
    number BIGINT NOT NULL,
    statement TEXT NOT NULL,
    PRIMARY KEY (competition, record, id)
) {OFTEN_UPDATED};

-- What one log entry did to one record. `changes` is empty when only the sheet changed; `undo` leads to the sheet
-- before, and if `is_whole` needs nothing later to do so.
CREATE TABLE change (
    competition BIGINT NOT NULL,
    record {KEY} NOT NULL,
    seq BIGINT NOT NULL,
    is_published BIGINT NOT NULL,
    is_removed BIGINT NOT NULL,
    is_whole BIGINT NOT NULL,
    undo TEXT NOT NULL,
    changes TEXT NOT NULL,
    PRIMARY KEY (competition, record, seq)
);
CREATE INDEX change_by_seq ON change (seq, competition);

CREATE TABLE tag (
    competition BIGINT NOT NULL,
    tag {KEY} NOT NULL,
    record {KEY} NOT NULL,
    PRIMARY KEY (competition, tag, record)
) {ONLY_KEYS};

-- The other times that a claim was said.
CREATE TABLE span (
    competition BIGINT NOT NULL,
    record {KEY} NOT NULL,
    claim {KEY} NOT NULL,
    run BIGINT NOT NULL,
    since BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    own BIGINT,
    number BIGINT NOT NULL,
    PRIMARY KEY (competition, record, claim, run, since)
) {ONLY_KEYS};

-- The columns repeat what `body` says, for the indexes. `busy` is when an unfinished run last moved.
CREATE TABLE run (
    competition BIGINT NOT NULL,
    id BIGINT NOT NULL,
    source {KEY} NOT NULL,
    input {KEY} NOT NULL,
    page {KEY} NOT NULL,
    replay_of BIGINT,
    place BIGINT NOT NULL,
    status TEXT NOT NULL,
    has_spoken BIGINT NOT NULL,
    busy BIGINT,
    body TEXT NOT NULL,
    PRIMARY KEY (competition, id)
);
CREATE INDEX run_by_place ON run (competition, place);
CREATE INDEX run_spoken ON run (competition, source, input, place) WHERE has_spoken = 1;
CREATE INDEX run_by_status ON run (competition, source, input, status, page, place);
CREATE INDEX run_by_input ON run (competition, source, input, id);
CREATE INDEX run_busy ON run (competition, id) WHERE busy IS NOT NULL;

-- What the rows of an unfinished run have done so far.
CREATE TABLE run_step (competition BIGINT NOT NULL, run BIGINT NOT NULL, outcomes TEXT NOT NULL);
CREATE INDEX run_step_by_run ON run_step (competition, run);

-- Runs' payloads and rows, deflated, in pieces that are named by their content.
CREATE TABLE piece (
    competition BIGINT NOT NULL,
    name {KEY} NOT NULL,
    packed {BYTES} NOT NULL,
    PRIMARY KEY (competition, name)
);

-- `reply` is empty while `run` is under way.
CREATE TABLE idempotency (
    competition BIGINT NOT NULL,
    sender {KEY} NOT NULL,
    key {KEY} NOT NULL,
    request TEXT NOT NULL,
    time BIGINT NOT NULL,
    run BIGINT,
    reply TEXT,
    PRIMARY KEY (competition, sender, key)
);

-- An alert shows from `opens` until it is resolved. It `is_finished` once no channel has more to hear of it.
CREATE TABLE alert (
    competition BIGINT NOT NULL,
    id BIGINT NOT NULL,
    subject {KEY} NOT NULL,
    cause {KEY} NOT NULL,
    kind {KEY} NOT NULL,
    opens BIGINT NOT NULL,
    resolved BIGINT,
    acknowledged TEXT,
    is_finished BIGINT NOT NULL DEFAULT 0,
    body TEXT NOT NULL,
    PRIMARY KEY (competition, id)
);
CREATE UNIQUE INDEX alert_open ON alert (competition, subject, cause) WHERE resolved IS NULL;
CREATE INDEX alert_open_by_kind ON alert (kind, competition) WHERE resolved IS NULL;
CREATE INDEX alert_unfinished ON alert (competition, id, opens) WHERE is_finished = 0;

-- The last that each channel was told of each unfinished alert.
CREATE TABLE notice (
    competition BIGINT NOT NULL,
    alert BIGINT NOT NULL,
    channel {KEY} NOT NULL,
    event TEXT NOT NULL,
    time BIGINT NOT NULL,
    thread BIGINT NOT NULL,
    PRIMARY KEY (competition, alert, channel)
) {ONLY_KEYS};

-- `digest` is when it had its last, or else when it was declared.
CREATE TABLE channel (
    competition BIGINT NOT NULL,
    code {KEY} NOT NULL,
    sent BIGINT,
    digest BIGINT NOT NULL,
    PRIMARY KEY (competition, code)
);

CREATE TABLE silence (
    competition BIGINT NOT NULL,
    id BIGINT NOT NULL,
    ends BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (competition, id)
);

-- Each worker's last beat, and its lease: the server with `seat` holds that until `expires`. `term` is new for each holder.
-- `unstuck` is when it was last taken from a server on which it was stuck.
CREATE TABLE worker (
    competition BIGINT NOT NULL,
    name {KEY} NOT NULL,
    node TEXT NOT NULL,
    beat BIGINT NOT NULL,
    is_stopped BIGINT NOT NULL,
    restarts BIGINT NOT NULL,
    error TEXT,
    seat TEXT NOT NULL,
    term BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    unstuck BIGINT,
    PRIMARY KEY (competition, name)
) {OFTEN_UPDATED};

-- The servers that are running, and the workers that each is ready to take.
CREATE TABLE server (
    competition BIGINT NOT NULL,
    seat {KEY} NOT NULL,
    node TEXT NOT NULL,
    workers TEXT NOT NULL,
    beat BIGINT NOT NULL,
    PRIMARY KEY (competition, seat)
) {OFTEN_UPDATED};

-- `record` is empty for the input as a whole.
CREATE TABLE pulse (
    competition BIGINT NOT NULL,
    source {KEY} NOT NULL,
    input {KEY} NOT NULL,
    record {KEY} NOT NULL,
    heard BIGINT,
    failures BIGINT NOT NULL,
    error TEXT NOT NULL,
    failing_since BIGINT,
    PRIMARY KEY (competition, source, input, record)
) {OFTEN_UPDATED};

-- The files that destinations take, and all of clients' own. One is to be built again while `touched` is past `built`, and
-- after a failure from `not_before`; `marked` is the time of the first change that is not built. `version` is 0 until it is
-- worth sending, and `number` is the competition's `builds` when it got that version. It `is_blank` until it has had items.
-- One that has had them and is no longer wanted stays, with `touched` 0, since a client may hold it and want it again.
CREATE TABLE file (
    competition BIGINT NOT NULL,
    name {KEY} NOT NULL,
    lane {KEY} NOT NULL,
    is_blank BIGINT NOT NULL,
    marked BIGINT NOT NULL,
    touched BIGINT NOT NULL,
    built BIGINT NOT NULL,
    not_before BIGINT NOT NULL,
    error TEXT,
    version BIGINT NOT NULL,
    changed BIGINT NOT NULL,
    number BIGINT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (competition, name)
);
CREATE INDEX file_to_build ON file (competition, lane, built) WHERE touched > built;
CREATE INDEX file_by_number ON file (competition, number, name);

-- Apart from `file`, so that marking a file does not write its bytes again.
CREATE TABLE file_body (
    competition BIGINT NOT NULL,
    name {KEY} NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (competition, name)
);

-- When each version came about, which tells how far behind a destination is.
CREATE TABLE file_version (
    competition BIGINT NOT NULL,
    name {KEY} NOT NULL,
    version BIGINT NOT NULL,
    time BIGINT NOT NULL,
    PRIMARY KEY (competition, name, version)
) {ONLY_KEYS};

-- `placed` and `since` are the log entry that gave it its address, and `turn` that of the last order about it.
-- `failures` counts those of its host in a row.
CREATE TABLE destination (
    competition BIGINT NOT NULL,
    code {KEY} NOT NULL,
    placed BIGINT NOT NULL,
    since BIGINT NOT NULL,
    turn BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    switched_off TEXT,
    PRIMARY KEY (competition, code)
);

-- What each destination holds. `again` is the log entry of a resend that is not carried out yet, or 0.
CREATE TABLE delivery (
    competition BIGINT NOT NULL,
    destination {KEY} NOT NULL,
    file {KEY} NOT NULL,
    version BIGINT NOT NULL,
    time BIGINT,
    again BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    attempts TEXT NOT NULL,
    PRIMARY KEY (competition, destination, file)
) {OFTEN_UPDATED};

CREATE TABLE account (
    folded_name {KEY} PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    password_hash TEXT,
    is_disabled BIGINT NOT NULL,
    created BIGINT NOT NULL
);

-- A person's token has `account`; a source's has `competition` and `source`, and a client's `competition`, `client`
-- and `files`.
CREATE TABLE token (
    hash {KEY} PRIMARY KEY,
    account {KEY},
    competition TEXT,
    source TEXT,
    client TEXT,
    files TEXT,
    created BIGINT NOT NULL,
    expires BIGINT,
    revoked BIGINT
);

-- The name is hashed, since people type their password there.
CREATE TABLE sign_in_attempt (name_digest {KEY} NOT NULL, time BIGINT NOT NULL);
CREATE INDEX sign_in_attempt_by_name ON sign_in_attempt (name_digest);

-- The last reading of each page of a pulled input. `input` is SOURCE or SOURCE/INPUT, and `settings` its digest then.
-- `number` rises with each write to one input's pages, so that a server need only read what is new.
CREATE TABLE pull_page (
    competition BIGINT NOT NULL,
    input {KEY} NOT NULL,
    page {KEY} NOT NULL,
    number BIGINT NOT NULL,
    settings TEXT NOT NULL,
    version TEXT NOT NULL,
    asked BIGINT NOT NULL,
    etag TEXT,
    stage TEXT NOT NULL,
    since BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    not_before BIGINT,
    error TEXT,
    failing_since BIGINT,
    PRIMARY KEY (competition, input, page)
);
CREATE INDEX pull_page_by_number ON pull_page (competition, input, number);
CREATE INDEX pull_page_failing ON pull_page (competition) WHERE failures > 0;

-- The last ring and the last reread, for each page and with an empty `page` for the whole input.
CREATE TABLE pull_request (
    competition BIGINT NOT NULL,
    input {KEY} NOT NULL,
    page {KEY} NOT NULL,
    wish {KEY} NOT NULL,
    time BIGINT NOT NULL,
    PRIMARY KEY (competition, input, page, wish)
);

-- The doorbells that omnium has registered. `removal` is the call that ends one, and is empty if the scraper gave no
-- `id` for it. `key` is a digest of those two, and `failures` counts the attempts to remove it.
CREATE TABLE doorbell (
    competition BIGINT NOT NULL,
    input {KEY} NOT NULL,
    key {KEY} NOT NULL,
    settings TEXT NOT NULL,
    id TEXT NOT NULL,
    removal TEXT,
    failures BIGINT NOT NULL,
    PRIMARY KEY (competition, input, key)
);
