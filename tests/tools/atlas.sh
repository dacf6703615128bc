# shellcheck shell=bash disable=SC2034,SC2154
label='Atlas 1.1.0' states=(baseline resolved)
conda_install history/atlas "atlasgo=${label#* }"
export PATH=$store/atlas/bin:$PATH ATLAS_NO_UPDATE_NOTIFIER=1 ATLAS_NO_ANON_TELEMETRY=true

write() { echo "$3" >"migrations/2024010${1}000000_$2.sql" && atlas migrate hash; }
# Only outside a transaction is a revision left half applied.
up() { atlas migrate apply --tx-mode none --url "$DATABASE_URL" "$@"; }
fake() { up --baseline 20240102000000; }
state_resolved() {
    add 1; add 2; add 3 "${ups[3]}"$'\nSELECT missing;'
    if up 2>/dev/null; then fail "the broken migration passed"; fi
    atlas migrate set --url "$DATABASE_URL" 20240103000000; save resolved 3
}
