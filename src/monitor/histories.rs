//! Remembers of each migration history what no single look at it shows.

use std::{collections::BTreeMap, sync::Arc};

use crate::model::{Contents, HistorySource, HistoryTool, LedgerMemory, ReadErrorKind, Rows, Server, verdict::Epoch};

/// A table that is damaged, or written by something else, must not make the memory grow without end.
const MOST_HEADS: usize = 10_000;

#[derive(Default)]
pub(super) struct Histories {
    /// The cluster and the database that all this is about. Those stay the same through a failover.
    database: (Option<String>, String),
    /// For each history, the last contents in which it could be read, and the run of the primary that had them.
    last_read: BTreeMap<HistorySource, (Epoch, Arc<Contents>)>,
    heads: BTreeMap<HistorySource, Vec<String>>,
}

impl Histories {
    /// Adds what is remembered to the primary's newest contents. It must be given each poll's contents once.
    pub(super) fn add_to(&mut self, primary: &Server, contents: &mut Arc<Contents>) {
        let database = (primary.epoch.system_identifier.clone(), primary.database.clone());
        if self.database != database {
            *self = Self { database, ..Self::default() };
        }
        let mut memory = LedgerMemory::default();
        for (source, rows) in &contents.ledgers.histories {
            let last = self.last_read.get(source).filter(|(epoch, _)| *epoch == primary.epoch);
            match (rows, last.and_then(|(_, last)| last.ledgers.histories.get(source))) {
                (Rows::Read(read), last) => {
                    memory.has_moved |= last.is_some_and(|last| last != rows);
                    if source.tool == HistoryTool::Alembic {
                        self.note_heads(source, read.iter().map(|row| &row.migration_id));
                    }
                }
                (Rows::Unread(error), Some(Rows::Read(last))) if error.kind == ReadErrorKind::LockHeld => {
                    memory.last_rows.insert(source.clone(), last.clone());
                }
                (Rows::Unread(_), _) => {}
                // The database is being made again, so its heads will come in a new order.
                (Rows::NoTable | Rows::Malformed, _) => {
                    self.last_read.remove(source);
                    self.heads.remove(source);
                }
            }
        }
        memory.heads.clone_from(&self.heads);
        // This comes before the contents are shared below, so that a long history is not copied.
        if memory != LedgerMemory::default() {
            Arc::make_mut(contents).ledgers.memory = memory;
        }
        for (source, rows) in &contents.ledgers.histories {
            if let Rows::Read(_) = rows {
                self.last_read.insert(source.clone(), (primary.epoch.clone(), contents.clone()));
            }
        }
    }

    fn note_heads<'a>(&mut self, source: &HistorySource, heads: impl Iterator<Item = &'a String>) {
        let seen = self.heads.entry(source.clone()).or_default();
        for head in heads {
            if seen.len() < MOST_HEADS && !seen.contains(head) {
                seen.push(head.clone());
            }
        }
    }
}
