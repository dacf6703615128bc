# shellcheck shell=bash disable=SC2034
label='Knex 3.3.0' states=(rolled-back)
npm_install "knex@${label#* }" pg@8.23.1

write() {
    echo "module.exports = { client: 'pg', connection: process.env.DATABASE_URL };" >knexfile.js
    echo "exports.up = (db) => db.raw('$3'); exports.down = (db) => db.raw('$4');" >"migrations/2024010${1}000000_$2.js"
}
up() { knex migrate:latest; }
down() { knex migrate:down; }
