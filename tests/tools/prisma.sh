# shellcheck shell=bash disable=SC2034
label='Prisma 6.19.0' states=(edited)
# With a driver adapter, this release migrates with the WebAssembly engine in its package, and needs no download.
# The adapter of the same release cannot read PostgreSQL's name type, hence a newer one.
npm_install "prisma@${label#* }" @prisma/adapter-pg@7.10.1
export CHECKPOINT_DISABLE=1 PRISMA_HIDE_UPDATE_MESSAGE=1

write() {
    mkdir "migrations/2024010${1}000000_$2"
    echo "$3" >"migrations/2024010${1}000000_$2/migration.sql"
    echo 'provider = "postgresql"' >migrations/migration_lock.toml
    printf 'datasource db {\n  provider = "postgresql"\n  url = env("DATABASE_URL")\n}\n' >schema.prisma
    cat >prisma.config.ts <<EOF
import { PrismaPg } from '@prisma/adapter-pg';
import { defineConfig } from 'prisma/config';
export default defineConfig({
  experimental: { adapter: true }, engine: 'js', schema: 'schema.prisma',
  adapter: async () => new PrismaPg({ connectionString: process.env.DATABASE_URL }),
});
EOF
}
up() { prisma migrate deploy; }
