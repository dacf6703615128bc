//! Reads the shape of a view's query.

use super::{
    expression::{Call, Expression},
    syntax::{Node, has, parse, split, visit},
};

const AGGREGATES: [&str; 7] = ["count", "sum", "avg", "min", "max", "bool_and", "bool_or"];

/// The columns that `new` has after all those of `old`, if it is otherwise the same query and gives the same rows.
pub fn appended_columns(old: &str, new: &str) -> Option<Vec<Expression>> {
    let (old, new) = (parse(old)?, parse(new)?);
    let [(old_head, old_rest), (head, rest)] = [&old, &new].map(|nodes| nodes.split_at(end_of_columns(nodes)));
    let [comma, appended @ ..] = head.strip_prefix(old_head)? else { return None };
    // With DISTINCT, one more column can mean more rows.
    if !comma.is(",") || rest != old_rest || has(head, "DISTINCT") || has(appended, "OVER") {
        return None;
    }
    let mut has_subquery = false;
    visit(appended, &mut |nodes| has_subquery |= has(nodes, "SELECT"));
    // Any other function may return a set, and an aggregate would fold a query that had none into one row.
    let keeps_rows = |call: &Call| call.is_scalar() || (has(rest, "GROUP") && AGGREGATES.contains(&call.name.as_str()));
    let without_alias = |column: &[Node]| Expression(split(column, "AS").next().unwrap_or(column).to_vec());
    let columns: Vec<Expression> = split(appended, ",").map(without_alias).collect();
    (!has_subquery && columns.iter().flat_map(Expression::calls).all(|call| keeps_rows(&call))).then_some(columns)
}

fn end_of_columns(query: &[Node]) -> usize {
    let ends = |at: &usize| query[*at].is("FROM") && !query[at - 1].is("DISTINCT");
    (1..query.len()).find(ends).unwrap_or(query.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_may_gain_only_last_columns_that_leave_its_rows_alone() {
        for (old, new, appended) in [
            ("SELECT a FROM s.t", "SELECT a, b, lower(c) AS d FROM s.t", Some(2)),
            ("SELECT a FROM s.t GROUP BY a", "SELECT a, count(*) AS n FROM s.t GROUP BY a", Some(1)),
            ("SELECT 1 AS a FROM s.t", "SELECT 1 AS a, count(*) AS n FROM s.t", None),
            ("SELECT a FROM s.t", "SELECT a, unnest(b) AS c FROM s.t", None),
            ("SELECT DISTINCT a FROM s.t", "SELECT DISTINCT a, b FROM s.t", None),
            ("SELECT a FROM s.t", "SELECT a, b FROM s.t WHERE b", None),
            ("SELECT a FROM s.t", "SELECT b AS a, c FROM s.t", None),
        ] {
            assert_eq!(appended_columns(old, new).map(|columns| columns.len()), appended, "{new}");
        }
    }
}
