//! What the parts of a run share.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
    time::Duration,
};

use crate::{database::Database, report::Report, schema::Shape};

#[derive(Default)]
pub struct Bench {
    pub report: Report,
    /// A term in the targets of two parts.
    pub fan_out_to_a_thousand: OnceCell<Duration>,
    quick: bool,
    databases: RefCell<HashMap<Shape, Rc<Database>>>,
}

impl Bench {
    pub fn new(quick: bool) -> Self {
        Self { quick, ..Self::default() }
    }

    pub fn size(&self, full: usize) -> usize {
        if self.quick { full.div_ceil(10) } else { full }
    }

    pub fn rounds(&self, full: usize) -> usize {
        if self.quick { full.div_ceil(10).max(2) } else { full }
    }

    pub fn seconds(&self, full: u64) -> Duration {
        Duration::from_secs(full) / if self.quick { 10 } else { 1 }
    }

    /// Built once. A part leaves it as it found it.
    pub fn database(&self, shape: Shape) -> Rc<Database> {
        self.databases.borrow_mut().entry(shape).or_insert_with(|| Database::build(shape, "").into()).clone()
    }
}
