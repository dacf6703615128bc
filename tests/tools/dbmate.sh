# shellcheck shell=bash disable=SC2034
label='dbmate 2.36.0' states=(rolled-back)
npm_install "dbmate@${label#* }"

write() { printf -- '-- migrate:up\n%s\n-- migrate:down\n%s\n' "$3" "$4" >"migrations/2024010${1}000000_$2.sql"; }
up() { dbmate --migrations-dir migrations --no-dump-schema migrate; }
down() { dbmate --migrations-dir migrations --no-dump-schema rollback; }
