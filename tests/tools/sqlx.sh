# shellcheck shell=bash disable=SC2034
states=(rolled-back edited baseline)
build_runner

write() {
    echo "$3" >"migrations/000$1_$2.up.sql"
    echo "$4" >"migrations/000$1_$2.down.sql"
}
up() { runner sqlx up; }
down() { runner sqlx down; }
fake() { runner sqlx fake; }
