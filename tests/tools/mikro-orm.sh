# shellcheck shell=bash disable=SC2034
label='MikroORM 6.6.0' states=(rolled-back)
npm_install @mikro-orm/{core,migrations,postgresql}"@${label#* }"

write() {
    echo "exports.Migration$1 = class extends require('@mikro-orm/migrations').Migration {
        up() { this.addSql('$3'); } down() { this.addSql('$4'); } };" >"migrations/Migration2024010${1}000000_$2.js"
}
mikro_orm() {
    node --eval "require('@mikro-orm/postgresql').MikroORM.init({
            clientUrl: process.env.DATABASE_URL, entities: [], discovery: { warnWhenNoEntities: false },
            extensions: [require('@mikro-orm/migrations').Migrator], migrations: { path: 'migrations', snapshot: false },
        }).then((orm) => orm.migrator.$1().finally(() => orm.close()));"
}
up() { mikro_orm up; }
down() { mikro_orm down; }
