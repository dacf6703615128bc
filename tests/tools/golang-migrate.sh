# shellcheck shell=bash disable=SC2034
label='golang-migrate 4.20.1' states=(rolled-back baseline)
go_install "github.com/golang-migrate/migrate/v4/cmd/migrate@v${label#* }" postgres

write() { echo "$3" >"migrations/$1_$2.up.sql" && echo "$4" >"migrations/$1_$2.down.sql"; }
run() { migrate -path migrations -database "$DATABASE_URL" "$@"; }
up() { run up; }
down() { run down 1; }
fake() { run force 2; }
