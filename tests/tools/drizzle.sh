# shellcheck shell=bash disable=SC2034
label='Drizzle ORM 0.45.4' next=1.0.0-rc.6 package=drizzle-orm states=(edited three-v1 upgraded-v1)
npm_install "drizzle-orm@${label##* }" "drizzle-v1@npm:drizzle-orm@$next" pg@8.23.1 --legacy-peer-deps

# Writes both layouts: 0.x has a journal, and 1.0 a folder for each migration, stamped to the second.
write() {
    mkdir -p drizzle-orm/meta "drizzle-v1/2024010${1}000000_$2"
    echo "$3" | tee "drizzle-v1/2024010${1}000000_$2/migration.sql" >"drizzle-orm/000$(($1 - 1))_$2.sql"
    echo "{\"idx\": $(($1 - 1)), \"when\": $((1703980800123 + $1 * 86400000)), \"tag\": \"000$(($1 - 1))_$2\", \"breakpoints\": true}" >>entries
    echo "{\"version\": \"7\", \"dialect\": \"postgresql\", \"entries\": [$(paste -sd, entries)]}" >drizzle-orm/meta/_journal.json
}
up() {
    node --input-type module <<EOF
import { drizzle } from '$package/node-postgres';
import { migrate } from '$package/node-postgres/migrator';
const db = drizzle(process.env.DATABASE_URL);
await migrate(db, { migrationsFolder: '$package' });
await db.\$client.end();
EOF
}
state_three_v1() {
    local label="Drizzle ORM $next" package=drizzle-v1
    add 1; add 2; add 3; up; save three-v1 3
}
state_upgraded_v1() {
    add 1; add 2; up
    local label="$label, then $next" package=drizzle-v1
    add 3; up; save upgraded-v1 3
}
