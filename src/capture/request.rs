//! What to capture.

use std::{
    collections::{BTreeMap, BTreeSet},
    str::FromStr,
};

use strum::VariantArray;

use crate::{
    contract::{Alternatives, Contract, Exactness, Exception, FORMAT, Label, Majors, SUPPORTED_MAJORS},
    model::{Definition, HistoryTool, Objects, TableName},
};

/// What to capture.
#[derive(Debug, Clone)]
pub struct CaptureRequest {
    /// The contract's name, which is also that of its capability row.
    pub name: Label,
    /// The contract's version.
    pub version: Label,
    /// The schemas, by unquoted name.
    pub schemas: BTreeSet<String>,
    /// The role to record for each profile.
    pub roles: BTreeMap<Label, String>,
    /// The exceptions of each profile.
    pub exceptions: BTreeMap<Label, BTreeSet<Exception>>,
    /// Patterns of things to leave out.
    pub ignore: BTreeSet<String>,
    /// Which history to record.
    pub history: HistoryChoice,
    /// The history's table, if it is not to be searched for.
    pub history_table: Option<TableName>,
    /// The exact checks, if they are not to follow from the history.
    pub exact: Option<BTreeSet<Exactness>>,
    /// All of Alembic's revisions that the build knows.
    pub revisions: Option<BTreeSet<String>>,
    /// What an earlier contract required of each partition.
    pub each_partition: BTreeMap<String, BTreeSet<Definition>>,
}

impl CaptureRequest {
    /// Takes on the earlier contract's patterns and exceptions, and its history and exact checks unless others were chosen.
    pub fn inherit(&mut self, earlier: &Contract) {
        self.exact
            .get_or_insert_with(|| Exactness::VARIANTS.iter().copied().filter(|it| earlier.is_exact(*it)).collect());
        self.each_partition.clone_from(&earlier.each_partition);
        self.ignore.extend(earlier.ignore.iter().cloned());
        for (name, profile) in &earlier.profiles {
            self.exceptions.entry(name.clone()).or_default().extend(&profile.exceptions);
        }
        if let (Some(history), HistoryChoice::Auto, None) = (&earlier.history, &self.history, &self.history_table) {
            let custom = history
                .column
                .clone()
                .map(|column| HistoryChoice::Column { table: history.table.table.clone(), column });
            self.history = custom.unwrap_or(HistoryChoice::Tool(history.tool));
            self.history_table = Some(history.table.clone());
        }
    }

    /// A contract with this request's name, schemas and patterns, and nothing else.
    pub(super) fn empty_contract(&self) -> Contract {
        Contract {
            format: FORMAT,
            name: self.name.clone(),
            version: self.version.clone(),
            postgresql: Majors { min: *SUPPORTED_MAJORS.start(), max: None },
            schemas: self.schemas.clone(),
            exact: Some(self.exact.clone().unwrap_or_default()),
            encoding: None,
            ignore: self.ignore.clone(),
            serves: BTreeSet::new(),
            closes: BTreeSet::new(),
            history: None,
            capability: None,
            objects: Objects::new(),
            dependencies: Objects::new(),
            extensions: BTreeMap::new(),
            owners: BTreeMap::new(),
            partitions: BTreeMap::new(),
            each_partition: BTreeMap::new(),
            alternatives: Alternatives::default(),
            profiles: BTreeMap::new(),
        }
    }
}

/// Which history a contract is to have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HistoryChoice {
    /// Whatever is found, or none.
    Auto,
    /// None, whatever is there.
    None,
    /// This tool's, which must be there.
    Tool(HistoryTool),
    /// A home-made table.
    Column {
        /// Its unquoted name, with or without its schema.
        table: String,
        /// The column of ids.
        column: String,
    },
}

impl FromStr for HistoryChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text.to_lowercase().as_str(), text.rsplit_once(':')) {
            (_, Some((table, column))) => Ok(Self::Column { table: table.to_owned(), column: column.to_owned() }),
            ("auto", _) => Ok(Self::Auto),
            ("none", _) => Ok(Self::None),
            (tool, _) => {
                tool.parse().ok().filter(|tool| *tool != HistoryTool::Custom).map(Self::Tool).ok_or_else(|| {
                    let tools: Vec<String> = real_tools().map(|tool| tool.to_string()).collect();
                    format!("expected auto, none, TABLE:COLUMN or one of {}", tools.join(", "))
                })
            }
        }
    }
}

pub(super) fn real_tools() -> impl Iterator<Item = HistoryTool> {
    HistoryTool::VARIANTS.iter().copied().filter(|tool| *tool != HistoryTool::Custom)
}
