//! Names the catalogs and built-in functions that readygate needs and may not use. Guides to hardening revoke some
//! from PUBLIC, and PostgreSQL's error says which only in its words.

use std::time::Duration;

use tokio::time::Instant;
use tokio_postgres::{Client, types::Type};

use crate::{
    model::{BuiltIns, ErrorDetail, ReadError, ReadErrorKind},
    postgres::{
        connect::step,
        text::text,
        transaction::{PROBE, read_only},
    },
};

/// Every catalog that a query selects from.
const CATALOGS: &str = "pg_aggregate pg_am pg_amop pg_amproc pg_attrdef pg_attribute pg_auth_members pg_class pg_collation \
    pg_constraint pg_conversion pg_database pg_db_role_setting pg_depend pg_enum pg_extension \
    pg_foreign_data_wrapper pg_foreign_server pg_foreign_table pg_index pg_inherits pg_init_privs pg_language \
    pg_locks pg_namespace pg_opclass pg_operator pg_opfamily pg_parameter_acl pg_partitioned_table pg_policy \
    pg_proc pg_publication pg_publication_namespace pg_publication_rel \
    pg_range pg_replication_slots pg_rewrite pg_roles pg_sequence pg_shdepend pg_stat_activity \
    pg_stat_replication pg_stat_wal_receiver pg_statistic_ext pg_trigger pg_ts_config pg_ts_config_map \
    pg_ts_dict pg_ts_parser pg_ts_template pg_type";
/// The functions that reveal definitions or other sessions, and so are the ones that get revoked.
const FUNCTIONS: &str = "pg_get_constraintdef(oid) pg_get_expr(pg_node_tree,oid) pg_get_function_arguments(oid) \
    pg_get_function_result(oid) pg_get_function_sqlbody(oid) pg_get_indexdef(oid) pg_get_partkeydef(oid) \
    pg_get_replication_slots() pg_get_ruledef(oid) pg_get_statisticsobjdef(oid) pg_get_triggerdef(oid) \
    pg_get_viewdef(oid) pg_identify_object(oid,oid,int4) pg_lock_status() pg_postmaster_start_time() \
    pg_relation_size(regclass) pg_show_all_settings() pg_stat_get_activity(int4) pg_stat_get_wal_receiver() \
    pg_stat_get_wal_senders()";

/// The work may have ceased to need what is closed, as when a standby is promoted, so it is tried this often anyway.
const RETRY_INTERVAL: Duration = Duration::from_secs(30);

/// What stood in the way of some work when it was last tried, and when that was.
#[derive(Default)]
pub(super) struct Revoked(Option<(ErrorDetail, Instant)>);

impl Revoked {
    /// Runs `work`, and explains a lack of privilege. PostgreSQL logs each failure, so the work is seldom tried
    /// again while the same things stay closed.
    pub(super) async fn guard<T>(
        &mut self,
        client: &Client,
        work: impl Future<Output = Result<T, ReadError>>,
    ) -> Result<T, ReadError> {
        let kind = ReadErrorKind::AuditorGrantMissing;
        if let Some((closed, tried)) = &self.0
            && tried.elapsed() < RETRY_INTERVAL
            && closed_now(client).await?.as_ref() == Some(closed)
        {
            return Err(ReadError { kind, detail: Some(closed.clone()) });
        }
        self.0 = None;
        match work.await {
            Err(error) if error.kind == kind => {
                let closed = closed_now(client).await?;
                self.0 = closed.clone().map(|closed| (closed, Instant::now()));
                Err(ReadError { kind, detail: closed.or(error.detail) })
            }
            other => other,
        }
    }
}

async fn closed_now(client: &Client) -> Result<Option<ErrorDetail>, ReadError> {
    let [catalogs, functions]: [Vec<&str>; 2] = [CATALOGS, FUNCTIONS].map(|names| names.split(' ').collect());
    let ask = step(async {
        let arguments = [(&catalogs as _, Type::TEXT_ARRAY), (&functions as _, Type::TEXT_ARRAY)];
        let row = client.query_typed_one(include_str!("sql/revoked.sql"), &arguments).await?;
        Ok((text(&row, 0)?, BuiltIns { catalogs: row.try_get(1)?, functions: row.try_get(2)? }))
    });
    let (login, closed) = read_only(client, PROBE, ask).await?;
    let is_any_closed = !closed.catalogs.is_empty() || !closed.functions.is_empty();
    Ok(is_any_closed.then_some(ErrorDetail::Revoked { login, closed }))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::postgres::sql_files::{catalogs_in, sql_under};

    #[test]
    fn the_list_has_exactly_the_catalogs_that_the_queries_select_from() {
        assert_eq!(catalogs_in(&sql_under("", |_| true)), BTreeSet::from_iter(CATALOGS.split(' ')));
    }
}
