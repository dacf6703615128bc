# shellcheck shell=bash disable=SC2034
label='node-pg-migrate 9.0.0' states=(rolled-back baseline)
npm_install "node-pg-migrate@${label#* }" pg@8.23.1

write() { printf -- '-- Up Migration\n%s\n-- Down Migration\n%s\n' "$3" "$4" >"migrations/170400000000$1_$2.sql"; }
up() { node-pg-migrate up; }
down() { node-pg-migrate down; }
fake() { node-pg-migrate up --fake; }
