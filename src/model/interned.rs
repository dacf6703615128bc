//! Keeps one copy of each distinct object in the whole process. A database has most of the tables that its contracts have,
//! the databases of tenants have the same ones, and a second reading nearly always finds what the first did. Two objects
//! that are one copy also need no comparing.

use std::sync::{Arc, LazyLock, Mutex, Weak};

use weak_table::WeakHashSet;

use super::{lock::locked, object::Object};

static OBJECTS: LazyLock<Mutex<WeakHashSet<Weak<Object>>>> = LazyLock::new(Mutex::default);

/// An equal object that is already in use, or else this one.
pub(crate) fn interned(object: Arc<Object>) -> Arc<Object> {
    let mut objects = locked(&OBJECTS);
    objects.get(&*object).unwrap_or_else(|| {
        objects.insert(object.clone());
        object
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Attribute, Value};

    #[test]
    fn equal_objects_share_one_copy_which_goes_with_its_last_user() {
        let object = |sql: &str| {
            let definition = [(Attribute::Sql, Value::Text(sql.to_owned()))].into_iter().collect();
            interned(Object { definition, ..Object::default() }.into())
        };
        let (one, same, other) = (object("SELECT 1"), object("SELECT 1"), object("SELECT 2"));
        assert!(Arc::ptr_eq(&one, &same) && one != other);
        let watched = Arc::downgrade(&one);
        drop((one, same));
        assert!(watched.upgrade().is_none());
    }
}
