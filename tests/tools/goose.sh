# shellcheck shell=bash disable=SC2034
label='goose 3.30.2' states=(rolled-back)
go_install "github.com/pressly/goose/v3/cmd/goose@v${label#* }" no_clickhouse,no_libsql,no_mssql,no_mysql,no_sqlite3,no_vertica,no_ydb

write() { printf -- '-- +goose Up\n%s\n-- +goose Down\n%s\n' "$3" "$4" >"migrations/0000$1_$2.sql"; }
up() { goose -dir migrations postgres "$DATABASE_URL" up; }
down() { goose -dir migrations postgres "$DATABASE_URL" down; }
