# shellcheck shell=bash disable=SC2034,SC2154
label='Flyway 13.13.0' states=(edited baseline low-baseline respelled deleted repeatable)
use_runtime java openjdk=17 javac -version
use_runtime maven maven mvn -version
mkdir -p "$store/flyway"
cat >"$store/flyway/pom.xml" <<EOF
<project>
  <modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>runner</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.flywaydb</groupId><artifactId>flyway-database-postgresql</artifactId><version>${label#* }</version></dependency>
    <dependency><groupId>org.postgresql</groupId><artifactId>postgresql</artifactId><version>42.7.15</version></dependency>
  </dependencies>
</project>
EOF
cat >"$store/flyway/Runner.java" <<'EOF'
class Runner {
    public static void main(String[] given) {
        var flyway = org.flywaydb.core.Flyway.configure().dataSource(given[0], "postgres", "").locations("filesystem:migrations")
            .baselineVersion(given[2]).placeholders(java.util.Map.of("text", given[2])).load();
        switch (given[1]) {
            case "migrate" -> flyway.migrate();
            case "baseline" -> flyway.baseline();
            default -> flyway.repair();
        }
    }
}
EOF
(cd "$store/flyway" && mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies &&
    javac -cp 'target/dependency/*' Runner.java)

# flyway COMMAND [NUMBER]: the number is the baseline's version, and the placeholder's value.
flyway() {
    java -XX:TieredStopAtLevel=1 -cp "$store/flyway:$store/flyway/target/dependency/*" Runner \
        "jdbc:postgresql://$PGHOST:$PGPORT/$PGDATABASE" "$1" "${2:-1}" >flyway.log 2>&1 || { cat flyway.log >&2 && false; }
}
write() { echo "$3" >"migrations/V$1__$2.sql"; }
up() { flyway migrate; }
fake() { flyway baseline 2; }
state_low_baseline() { flyway baseline 0; add 1; add 2; add 3; up; save low-baseline 3; }
state_respelled() {
    write 001 create_items "${ups[1]}"; write 2.0.0 add_note "${ups[2]}"; write 3_0 index_note "${ups[3]}"
    up; save respelled 3
}
state_deleted() { add 1; add 2; add 3; up; rm migrations/V2__*; flyway repair; save deleted 3; }
state_repeatable() {
    add 1; add 2; add 3
    echo "COMMENT ON TABLE public.items IS '\${text}';" >migrations/R__describe_items.sql
    flyway migrate 1; save repeatable-1 3
    flyway migrate 2; save repeatable-2 3
}
