//! Every consequence that a difference can have, under its class. The classifier picks among these, and nothing else
//! decides what is safe, risky or breaking.

use std::fmt;

use super::verdict::Class;

macro_rules! consequences {
    ($($class:ident { $($name:ident => $why:literal,)* })*) => {
        /// What a difference does to the build that expects the contract. It displays as the reason for its class.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Consequence {
            $($(#[doc = $why] $name,)*)*
        }

        impl Consequence {
            /// How much it matters.
            pub fn class(self) -> Class {
                match self {
                    $($(Self::$name)|* => Class::$class,)*
                }
            }

            fn why(self) -> &'static str {
                match self {
                    $($(Self::$name => $why,)*)*
                }
            }
        }
    };
}

consequences! {
    Safe {
        Unused => "the build does not use it",
        OptionalColumn => "the build's inserts can leave it out",
        PlainIndex => "an index that is not unique changes no result",
        Wider => "it takes every value that it took before",
        Finished => "it was unfinished, and is now finished",
        AcceptsNewColumns => "it accepts what the new columns hold when the build leaves them out",
        MoreViewColumns => "the view only gains columns at its end",
        Children => "partitions, and children with their parent's keys, come and go like rows",
        SameResults => "no statement's result depends on it",
        OthersPolicy => "the policy is for other roles",
        NewMigration => "a migration matters only by what it changes",
        AuditOnly => "it changes what is audited, and not the database",
    }
    Risky {
        Slower => "queries may be slower",
        IndexMayRefuse => "PostgreSQL refuses a row whose index entry is too long, or cannot be computed",
        NewLabel => "the build may read a label that it does not know",
        AfterTrigger => "an AFTER trigger may raise an error",
        NoDefaultPartition => "a row that fits no partition is refused",
        ConstrainsOldColumns => "a new rule on old columns may refuse the build's writes",
        OldRowsMayFail => "an update is refused if the row does not satisfy it yet",
        Renamed => "it is the same rule, but a statement that names it fails",
        ExpressionMayFail => "its expression may raise an error",
        BlocksChanges => "a new foreign key may refuse a change to the table that it refers to",
        AmbiguousCall => "a call with an untyped constant may now be ambiguous",
        ExtraRight => "the role can do more than the build needs, and closing would not take that away",
        OwnerMayLack => "it runs as its owner, and fails if it uses a table that its body does not name",
        PasswordExpired => "a login by password is refused",
        Ahead => "a newer build's migration may have changed data, which no catalog shows",
        OthersMigration => "a newer build's migration is running or has failed",
        HistoryLocked => "the history is locked, so the rows that were last read stand",
        OlderExtension => "the build may use what only the newer version has",
        StaleCollation => "indexes that were sorted by the older version may need to be rebuilt",
    }
    Breaking {
        MayBeInUse => "the build may use it",
        Redefined => "the build expects it as it was",
        Overload => "an overload can capture the build's calls",
        NewField => "the build's values have too few fields",
        RequiredColumn => "a new required column, which the build does not fill",
        NotGranted => "a new column or rule uses something that the role may not",
        Untold => "what it does to the build cannot be told",
        Unseen => "it rests on something in a schema that the contract does not cover",
        RefusesOldRows => "it is not shown to accept what the new columns hold when the build leaves them out",
        Weakened => "the build may rely on what it refused",
        Cascades => "the key changes rows that the build's statements did not",
        ChangesStatements => "it changes what the build's statements do",
        ChangesRows => "it changes the rows that the build sees",
        ChildLacksKeys => "a child without its parent's keys lets duplicates in",
        NoPartition => "rows that the build writes have no partition to go to",
        Revoked => "the build may need the privilege",
        CannotLogIn => "replicas cannot open new connections",
        Superuser => "a superuser passes every check and every policy",
        Owns => "an owner can change anything, and passes row security",
        NameLeadsElsewhere => "a name in the build's statements no longer leads to the same object",
        NoReplicaIdentity => "PostgreSQL refuses to change published rows that its replica identity does not cover",
        OtherEncoding => "text is stored, measured and refused differently",
        ExtensionUnusable => "PostgreSQL cannot load the extension",
        Behind => "the build needs the migration to have run",
        OtherHistory => "the history is not the one that the build was made for",
        Closed => "a newer contract says that this build cannot bear its release",
        CapabilityWithdrawn => "a capability is withdrawn or changed",
    }
}

impl Consequence {
    /// The first of those that have the gravest class.
    pub fn gravest(all: impl IntoIterator<Item = Self>) -> Option<Self> {
        all.into_iter().min_by_key(|consequence| std::cmp::Reverse(consequence.class()))
    }
}

impl fmt::Display for Consequence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.why())
    }
}
