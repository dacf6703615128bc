# shellcheck shell=bash disable=SC2034
label='TypeORM 1.1.4' states=(rolled-back baseline)
npm_install "typeorm@${label#* }" pg@8.23.1

write() {
    local stamp=$((1703980800000 + $1 * 86400000))
    cat >source.js <<EOF
const { DataSource } = require('typeorm');
exports.source = new DataSource({ type: 'postgres', url: process.env.DATABASE_URL, migrations: ['migrations/*.js'] });
EOF
    cat >"migrations/$stamp-$2.js" <<EOF
exports.Migration = class $(camel_case "$2")$stamp {
  up(db) { return db.query('$3'); }
  down(db) { return db.query('$4'); }
};
EOF
}
up() { typeorm migration:run --dataSource source.js; }
down() { typeorm migration:revert --dataSource source.js; }
fake() { typeorm migration:run --dataSource source.js --fake; }
