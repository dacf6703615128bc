# shellcheck shell=bash disable=SC2034
label='Sequelize 6.37.8' states=(rolled-back)
npm_install "sequelize@${label#* }" sequelize-cli@6.6.5 pg@8.23.1

write() {
    echo "exports.up = (db) => db.sequelize.query('$3'); exports.down = (db) => db.sequelize.query('$4');" \
        >"migrations/2024010${1}000000-$2.js"
}
up() { sequelize db:migrate --url "$DATABASE_URL"; }
down() { sequelize db:migrate:undo --url "$DATABASE_URL"; }
