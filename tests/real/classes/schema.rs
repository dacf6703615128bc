//! Random schemas. The names are always the same, so that changes and statements can be written against them.

use fastrand::Rng;

use super::template::{expand, templates};

/// The last is partitioned.
const TABLES: [&str; 4] = ["accounts", "orders", "notes", "events"];

/// The text is too long for an entry in a B-tree, even when compressed.
const LONG_TEXT: &str = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 400) i)";

pub struct Kind {
    pub name: &'static str,
    /// A template for its type.
    sql_type: &'static str,
    default: &'static str,
    check: &'static str,
    /// The values of the four rows that a table starts with, and then one more that every constraint accepts.
    values: [&'static str; 5],
    /// Values that some constraint, index or expression may treat specially.
    pub edges: &'static [&'static str],
}

/// Every table has these columns.
const COMMON: [Kind; 5] = [
    Kind {
        name: "amount",
        sql_type: "{integer|integer|bigint}",
        default: "9",
        check: "amount >= 0",
        values: ["1", "2", "3", "4", "5"],
        edges: &["0", "-1", "2147483647"],
    },
    Kind {
        name: "code",
        sql_type: "varchar(20)",
        default: "'none'",
        check: "code <> ''",
        values: ["'a'", "'B'", "'c'", "'d'", "'e'"],
        edges: &["''", "'A'", "repeat('x', 20)", "repeat('x', 21)", "rpad('padded', 30)"],
    },
    Kind {
        name: "body",
        sql_type: "text",
        default: "'empty'",
        check: "body <> ''",
        values: ["'one'", "'Two'", "'three'", "'four'", "' five '"],
        edges: &["''", LONG_TEXT],
    },
    Kind {
        name: "price",
        sql_type: "numeric(6, 2)",
        default: "9.99",
        check: "price >= 0",
        values: ["1.25", "2.50", "3.75", "4", "5.55"],
        edges: &["0", "-1", "1.005", "9999.99", "10000"],
    },
    Kind {
        name: "parent_id",
        sql_type: "integer",
        default: "1",
        check: "parent_id > 0",
        values: ["1", "1", "2", "2", "2"],
        edges: &["0", "99"],
    },
];

/// A table has each of these by chance.
const OCCASIONAL: [Kind; 4] = [
    Kind {
        name: "mood",
        sql_type: "mood",
        default: "'calm'",
        check: "mood <> 'sad'",
        values: ["'calm'", "'glad'", "'calm'", "'glad'", "'glad'"],
        edges: &["'sad'", "'no such label'"],
    },
    Kind {
        name: "score",
        sql_type: "score",
        default: "50",
        check: "score <> 0",
        values: ["10", "20", "30", "40", "60"],
        edges: &["0", "101"],
    },
    Kind {
        name: "flag",
        sql_type: "boolean",
        default: "true",
        check: "flag IS NOT NULL",
        values: ["true", "false", "true", "false", "true"],
        edges: &["false"],
    },
    Kind {
        name: "day",
        sql_type: "{date|timestamp}",
        default: "'2030-01-01'",
        check: "day < '2100-01-01'",
        values: ["'2030-01-01'", "'2030-01-02'", "'2030-01-03'", "'2030-01-04'", "'2030-01-05 12:00'"],
        edges: &["'infinity'"],
    },
];

pub struct Column {
    pub kind: &'static Kind,
    is_nullable: bool,
    has_default: bool,
}

impl Column {
    fn random(kind: &'static Kind, random: &mut Rng) -> Self {
        Self { kind, is_nullable: random.u8(..3) > 0, has_default: random.u8(..3) == 0 }
    }

    pub fn is_required(&self) -> bool {
        !self.is_nullable && !self.has_default
    }

    /// A value that every constraint accepts.
    pub fn ordinary_value(&self) -> &'static str {
        self.kind.values[4]
    }

    /// A value that the table's first row already has.
    pub fn taken_value(&self) -> &'static str {
        self.kind.values[0]
    }

    fn template(&self) -> String {
        let Kind { name, sql_type, default, check, .. } = self.kind;
        let not_null = if self.is_nullable { "" } else { " NOT NULL" };
        let default = if self.has_default { format!(" DEFAULT {default}") } else { String::new() };
        format!("{name} {sql_type}{not_null}{default}{{||| CHECK ({check})}}")
    }
}

pub struct Table {
    pub name: &'static str,
    /// All but the primary key, `id`.
    pub columns: Vec<Column>,
}

impl Table {
    fn random(name: &'static str, random: &mut Rng) -> Self {
        let occasional: Vec<&Kind> = OCCASIONAL.iter().filter(|_| random.bool()).collect();
        Self { name, columns: COMMON.iter().chain(occasional).map(|kind| Column::random(kind, random)).collect() }
    }

    /// One text for each column, with commas between.
    pub fn list<T: AsRef<str>>(&self, text: impl Fn(&Column) -> T) -> String {
        self.columns.iter().map(|column| text(column).as_ref().to_owned()).collect::<Vec<_>>().join(", ")
    }

    pub fn column_names(&self) -> String {
        format!("id, {}", self.list(|column| column.kind.name))
    }

    fn create(&self) -> String {
        let (name, columns) = (self.name, self.list(Column::template));
        if name != "events" {
            return format!(
                "CREATE TABLE {name} (id {{serial|integer GENERATED BY DEFAULT AS IDENTITY}} PRIMARY KEY, {columns});"
            );
        }
        // By range, all the rows are in the first partition, so that the others can go without a change of data.
        format!(
            "CREATE TABLE events (id serial PRIMARY KEY, {columns}) PARTITION BY {{{RANGES}|{RANGES}|{HASHES}}};",
            RANGES = "RANGE (id); \
                CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (MINVALUE) TO (10); \
                CREATE TABLE events_2 PARTITION OF events FOR VALUES FROM (10) TO (2000)\
                {|; CREATE TABLE events_rest PARTITION OF events DEFAULT}",
            HASHES = "HASH (id); \
                CREATE TABLE events_1 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 0); \
                CREATE TABLE events_2 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
        )
    }

    fn fill(&self) -> String {
        let rows = [0, 1, 2, 3].map(|row| format!("({}, {})", row + 1, self.list(|column| column.kind.values[row])));
        format!("INSERT INTO {} ({}) VALUES {};", self.name, self.column_names(), rows.join(", "))
    }
}

pub struct Schema {
    pub tables: Vec<Table>,
    /// Makes the schema `app`, when a superuser runs it.
    pub sql: String,
}

impl Schema {
    pub fn random(random: &mut Rng) -> Self {
        let tables: Vec<Table> = TABLES.iter().map(|name| Table::random(name, random)).collect();
        let mut script = templates(include_str!("sql/before_tables.sql"));
        for table in &tables {
            script.extend([table.create(), table.fill()]);
            let extras = templates(include_str!("sql/each_table.sql"));
            script.extend(extras.iter().map(|extra| extra.replace("@table", table.name)));
        }
        script.extend(templates(include_str!("sql/after_tables.sql")));
        let statements = script.iter().map(|template| expand(template, random)).filter(|sql| !sql.is_empty());
        Self { tables, sql: statements.collect::<Vec<_>>().join("\n") }
    }

    /// A query for all that is stored in the columns that the old build knows.
    pub fn read_back(&self) -> String {
        let select =
            |table: &Table| format!("SELECT '{0}', ROW({1})::text FROM app.{0}", table.name, table.column_names());
        let mut selects: Vec<String> = self.tables.iter().map(select).collect();
        selects.push("SELECT 'journal', what FROM app.journal".to_owned());
        selects.join(" UNION ALL ")
    }
}
