//! Contracts that ship in the binary. They are metadata: none holds a migration's DDL.

/// Each bundled contract's id and text.
pub const BUNDLED: [(&str, &str); 2] = [
    ("control-core@1", include_str!("../../contracts/control-core@1.toml")),
    ("control-core@2", include_str!("../../contracts/control-core@2.toml")),
];

/// The text of the bundled contract with this id.
pub fn bundled(id: &str) -> Option<&'static str> {
    BUNDLED.iter().find(|(name, _)| *name == id).map(|(_, text)| *text)
}
