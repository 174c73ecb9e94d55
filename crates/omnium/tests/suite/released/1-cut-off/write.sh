#!/bin/sh
# Wrote this sample, with the omnium of format 1 on the PATH. It needs jq, pg_dump, and a PostgreSQL URL as its argument.
# Each database holds an official final with its medals, a live match that two inputs disagree on, a CSV file with
# formulas, a hidden person, and a part of run 5.
set -e
sample=$(dirname "$(realpath "$0")")
cd "$(mktemp -d)"
export OMNIUM_USER=chief OMNIUM_SITE='the original'
cat >games.toml <<END
format = 1
competition = { code = "games" }
source = [{ code = "feed" }, { code = "site", input = [{ code = "schedule" }, { code = "results" }] },
    { code = "wire", own_keys = true }]
feed = [{ code = "own", file = "own.csv", filter = { sport = "hockey" }, layout = { formula = "'=' ~ id" } }]
END
seq 4000 | sed 's/.*/T&,Hall/;1i key,venue' >long.csv

fill() {
    omnium apply games.toml
    omnium user add chief --role admin
    omnium import games feed - <"$sample/../../harbour.jsonl"
    omnium make-official games fixture/M1
    omnium make-official games event/HOC-W
    omnium hide games participant/p3
    for reading in schedule:1 results:2 schedule:1; do
        printf 'key,status,competitor,score\nL1,live,home,%s\nL1,live,away,0\n' "${reading#*:}" |
            omnium import games "site/${reading%:*}" -
    done
    timeout 2 omnium serve --listen 127.0.0.1:0 --only builder || true
    omnium import games feed long.csv &
    until kill -STOP $! && omnium show games fixture/T1 >/dev/null 2>&1; do
        kill -CONT $!
        sleep 0.01
    done
    kill -KILL $!
    omnium runs games --json | jq --exit-status '.items[] | select(.id == 5) | .status == "running"'
}

export OMNIUM_DB="$1"
fill
pg_dump --no-owner --rows-per-insert 500 "$1" | grep -v '^[\]' | gzip -9n >"$sample/postgres.sql.gz"

export OMNIUM_DB=omnium.db
fill
omnium backup "$sample/omnium.backup"
for file in results/hockey.json medal_table.json medallists.json corrections.json; do
    omnium feed games $file | jq --compact-output "{\"$file\": .}"
done | jq --slurp --compact-output add >"$sample/feeds.json"
test ! -s omnium.db-wal
gzip -9n <omnium.db >"$sample/omnium.db.gz"
