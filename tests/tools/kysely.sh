# shellcheck shell=bash disable=SC2034
label='Kysely 0.28.8' states=(rolled-back)
npm_install "kysely@${label#* }" pg@8.23.1

write() {
    echo "const { sql } = require('kysely');
        exports.up = (db) => sql.raw('$3').execute(db); exports.down = (db) => sql.raw('$4').execute(db);" >"migrations/000$1_$2.js"
}
kysely() {
    node --eval "const { FileMigrationProvider, Kysely, Migrator, PostgresDialect } = require('kysely');
        const pool = new (require('pg').Pool)({ allowExitOnIdle: true });
        const provider = new FileMigrationProvider({ fs: fs.promises, path, migrationFolder: path.resolve('migrations') });
        new Migrator({ db: new Kysely({ dialect: new PostgresDialect({ pool }) }), provider }).$1()
            .then(({ error }) => { if (error) throw error; });"
}
up() { kysely migrateToLatest; }
down() { kysely migrateDown; }
