# shellcheck shell=bash disable=SC2034
states=(rolled-back)
build_runner

write() {
    local folder=migrations/2024-01-0$1-000000_$2
    mkdir "$folder"
    echo "$3" >"$folder/up.sql"
    echo "$4" >"$folder/down.sql"
}
up() { runner diesel up; }
down() { runner diesel down; }
