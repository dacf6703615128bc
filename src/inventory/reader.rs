//! The two operations. Each is one statement, so a page is one snapshot, and a walk through pages is not.

use serde::Serialize;

use super::{
    error::{Error, Flaw},
    item::InventoryItem,
    values::{Identifier, PackageName, PageSize},
};
use crate::postgres::QueryOnly;

const FIND: &str = concat!(include_str!("sql/items.sql"), include_str!("sql/find.sql"));
const PAGE: &str = concat!(include_str!("sql/items.sql"), include_str!("sql/page.sql"));

/// Reads the inventory. [`open`](super::open) gives one, to a login that has been checked.
pub struct Reader<Port>(pub(super) Port);

/// Some packages, in the byte order of their names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Page {
    /// No more than were asked for.
    pub items: Vec<InventoryItem>,
    /// Whether more follow.
    pub truncated: bool,
    /// Where to go on from, if more follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Cursor>,
}

/// A place in the order. The package need not exist.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cursor {
    /// A page starts after this name.
    pub package_name: PackageName,
}

impl<Port: QueryOnly> Reader<Port> {
    /// The current install of one package, if it has one.
    pub async fn find_current(
        &self,
        project: &Identifier,
        package: &PackageName,
    ) -> Result<Option<InventoryItem>, Error> {
        let rows = self.0.select(FIND, &[project.as_ref(), package.as_ref()]).await?;
        Ok(verified(project, &rows)?.pop())
    }

    /// The current installs of the first packages after a cursor. One bad row fails the page.
    pub async fn list_current_page(
        &self,
        project: &Identifier,
        limit: PageSize,
        after: Option<&Cursor>,
    ) -> Result<Page, Error> {
        let (limit, after) = (limit.get() as usize, after.map_or("", |cursor| cursor.package_name.as_ref()));
        // The extra row only says that there is more. It is verified on the page that shows it.
        let mut rows = self.0.select(PAGE, &[project.as_ref(), after, &(limit + 1).to_string()]).await?;
        let truncated = rows.len() > limit;
        rows.truncate(limit);
        let items = verified(project, &rows)?;
        let next =
            items.last().filter(|_| truncated).map(|last| Cursor { package_name: last.record.package_name.clone() });
        Ok(Page { items, truncated, next })
    }
}

fn verified(project: &Identifier, rows: &[String]) -> Result<Vec<InventoryItem>, Error> {
    let items = rows.iter().map(|row| InventoryItem::verified(project, row)).collect::<Result<Vec<_>, _>>()?;
    match items.array_windows().find(|[one, next]| one.record.package_name == next.record.package_name) {
        Some([twice, _]) => Err(Error::BadRow {
            package: twice.record.package_name.to_string(),
            flaw: Flaw::Rule("a package must have only one current row"),
        }),
        None => Ok(items),
    }
}
