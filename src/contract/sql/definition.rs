//! Reads the shape of a definition. A contract stores constraints, indexes and defaults as normalised SQL, and this is
//! the only code that looks inside that text.

use super::syntax::{Node, parse};

/// What sort of rule a table's constraint is.
#[derive(Debug, PartialEq, Eq)]
pub enum ConstraintForm {
    /// A primary key or a unique constraint.
    Key(KeyColumns),
    /// A CHECK.
    Check,
    /// A foreign key or an exclusion constraint.
    Other,
}

/// The columns of a key or of an index, with whatever options follow them.
#[derive(Debug, PartialEq, Eq)]
pub struct KeyColumns(Vec<Node>);

impl ConstraintForm {
    /// The form of the constraint with this definition.
    pub fn of(sql: &str) -> Self {
        match parse(sql).unwrap_or_default().as_slice() {
            [unique, columns @ ..] if unique.is("UNIQUE") => Self::Key(KeyColumns(columns.to_vec())),
            [primary, _key, columns @ ..] if primary.is("PRIMARY") => Self::Key(KeyColumns(columns.to_vec())),
            [check, ..] if check.is("CHECK") => Self::Check,
            _ => Self::Other,
        }
    }
}

impl KeyColumns {
    /// The columns of the index with this definition, if it is a btree, as the index behind a key must be.
    pub fn of_index(sql: &str) -> Option<Self> {
        match parse(sql)?.as_slice() {
            [using, method, columns @ ..] if using.is("USING") && method.is("btree") => Some(Self(columns.to_vec())),
            _ => None,
        }
    }
}

/// A constraint's definition as it will be once it is validated, or `None` if it already is.
pub fn once_validated(sql: &str) -> Option<&str> {
    sql.strip_suffix(" NOT VALID")
}

/// The sequence that a default draws from, if the default does nothing else.
pub fn sequence_of(default: &str) -> Option<String> {
    match parse(default)?.as_slice() {
        [function, Node::Round(argument)] if function.is("nextval") => match argument.as_slice() {
            [Node::Text(sequence), _cast, target] if target.is("regclass") => Some(sequence.clone()),
            _ => None,
        },
        _ => None,
    }
}

/// Whether a constraint may refuse a null. A null passes any constraint that does not test for one.
pub fn may_refuse_null(sql: &str) -> bool {
    [" IS ", "NULL", "COALESCE", "CASE", "nulls"].iter().any(|word| sql.contains(word))
}

/// Whether a normalised constraint or index may use this column of its own table. A function or
/// type of the same name counts too, which errs on the safe side.
pub fn mentions(definition: &str, column: &str) -> bool {
    fn among(nodes: &[Node], column: &str) -> bool {
        nodes.iter().take_while(|node| !node.is("REFERENCES")).any(|node| match node {
            Node::Word(name) | Node::Name(name) => name == column,
            Node::Round(inner) | Node::Square(inner) => among(inner, column),
            Node::Text(_) | Node::Symbol(_) => false,
        })
    }
    parse(definition).is_none_or(|nodes| among(&nodes, column))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_and_the_index_that_was_built_for_it_have_the_same_columns() {
        let index = |sql| KeyColumns::of_index(sql).map(ConstraintForm::Key);
        assert_eq!(index("USING btree(a, b)"), Some(ConstraintForm::of("PRIMARY KEY (a, b)")));
        assert_eq!(index("USING btree(a) INCLUDE (b)"), Some(ConstraintForm::of("UNIQUE (a) INCLUDE (b)")));
        assert_ne!(index("USING btree(a) WHERE b"), Some(ConstraintForm::of("UNIQUE (a)")));
        assert_eq!(index("USING hash(a)"), None);
    }

    #[test]
    fn a_constraint_is_known_by_its_first_keyword() {
        assert_eq!(ConstraintForm::of("CHECK ((a <> 'UNIQUE '))"), ConstraintForm::Check);
        assert_eq!(ConstraintForm::of("FOREIGN KEY (a) REFERENCES s.t(a)"), ConstraintForm::Other);
    }

    #[test]
    fn only_a_bare_nextval_names_a_sequence() {
        assert_eq!(sequence_of(r#"nextval('s."it''s"'::regclass)"#).as_deref(), Some(r#"s."it's""#));
        assert_eq!(sequence_of("(nextval('s.q'::regclass) + 1)"), None);
    }
}
