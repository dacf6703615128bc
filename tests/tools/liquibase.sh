# shellcheck shell=bash disable=SC2034
label='Liquibase 4.28.0' states=(rolled-back edited baseline repeatable tagged)
# The makers' package, which holds the whole program.
npm_install liquibase@4.28.1
use_runtime java openjdk=17 java -version

liquibase() {
    LIQUIBASE_ANALYTICS_ENABLED=false JAVA_OPTS=-XX:TieredStopAtLevel=1 \
        LIQUIBASE_COMMAND_CHANGELOG_FILE=changelog.sql \
        bash ../node_modules/liquibase/dist/liquibase/liquibase --show-banner=false "$@" \
        --url "jdbc:postgresql://$PGHOST:$PGPORT/$PGDATABASE" --username "$PGUSER" 2>&1 |
        tee liquibase.log || { cat liquibase.log >&2 && false; }
}
write() {
    [ -e changelog.sql ] || echo '--liquibase formatted sql' >changelog.sql
    printf -- '--changeset shop:%s\n%s\n--rollback %s\n' "$1-$2" "$3" "$4" >>changelog.sql
}
up() { liquibase update; }
down() { liquibase rollback-count --count 1; }
fake() { liquibase changelog-sync; }
state_tagged() { liquibase tag empty; add 1; add 2; add 3; up; save tagged 3; }
state_repeatable() {
    add 1; add 2; add 3
    printf -- '--changeset shop:describe_items runOnChange:true\n%s\n' "COMMENT ON TABLE public.items IS 'first';" >>changelog.sql
    up; save repeatable-1 3
    sed -i s/first/second/ changelog.sql
    up; save repeatable-2 3
}
