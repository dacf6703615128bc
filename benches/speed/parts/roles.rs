//! What a change costs when every replica has a role of its own, as a secrets manager gives them.

use std::rc::Rc;

use super::re_audit::{time_changes, timed_server};
use crate::{
    bench::Bench,
    crowd::Crowd,
    database::Database,
    report::{Target, thousands},
    schema::{self, Shape},
};

pub fn run(bench: &Bench) {
    // The roles are cluster-wide, so no other part can share this server.
    let database = Rc::new(Database::build(Shape::tables(bench.size(1000)), ""));
    let roles: Vec<String> = (0..bench.size(1000)).map(|number| format!("replica_{number}")).collect();
    // The group has the schema on its path by being its namesake, which its members are not.
    let create = |role| format!("CREATE ROLE {role} LOGIN IN ROLE app; ALTER ROLE {role} SET search_path = app;");
    database.server.sql(&String::from_iter(roles.iter().map(create)));
    let grant = |database: &Rc<Database>, number| {
        let table = schema::table(number);
        database.change(&format!("GRANT DELETE ON {table} TO app"), format!("REVOKE DELETE ON {table} FROM app"))
    };
    let [one, all] = [1, roles.len()].map(|subscribed| {
        let gate = timed_server(&database);
        let crowd = Crowd::of_roles(&gate.grpc, roles[..subscribed].to_vec());
        time_changes(&database, &gate, &crowd, bench.rounds(9), grant, |_, heard| heard).from_look
    });
    let (roles, tables) = (thousands(roles.len()), thousands(database.shape.tables));
    let work = format!("A GRANT among {tables} tables, to the last of {roles} subscribed roles");
    bench.report.compare(&work, all, "one subscribed role", one, Target::AtMost(3.0));
}
