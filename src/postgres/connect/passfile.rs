//! libpq's password file: lines of `host:port:database:user:password`.

use std::path::Path;

use crate::secrets::{self, SecretError};

/// The host, port, database and user to find a line for.
pub(super) struct PassfileKey(pub(super) [String; 4]);

/// The password of the first line that matches. It works on bytes, so another line's encoding does not matter.
pub(super) fn look_up(file: &Path, wanted: &PassfileKey) -> Result<Option<Vec<u8>>, SecretError> {
    let content = secrets::bytes(file)?;
    if content.contains(&0) {
        return Err(SecretError::new(file, "it must be text, saved as UTF-8"));
    }
    let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content);
    let mut lines = content.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.starts_with(b"#"));
    Ok(lines.find_map(|line| password_of(line, wanted)).filter(|password| !password.is_empty()))
}

fn password_of(mut line: &[u8], wanted: &PassfileKey) -> Option<Vec<u8>> {
    for value in &wanted.0 {
        line = match line.strip_prefix(b"*:") {
            Some(rest) => rest,
            None => after(line, value.as_bytes())?,
        };
    }
    let (mut bytes, mut password) = (line.iter().copied(), Vec::new());
    while let Some(byte) = bytes.next().filter(|byte| *byte != b':') {
        password.push(if byte == b'\\' { bytes.next().unwrap_or(byte) } else { byte });
    }
    Some(password)
}

/// What follows this value and its colon. Matching before splitting lets an IPv6 address go unescaped, as in libpq.
fn after<'a>(mut line: &'a [u8], value: &[u8]) -> Option<&'a [u8]> {
    for byte in value {
        line = line.strip_prefix(b"\\").unwrap_or(line).strip_prefix(&[*byte])?;
    }
    line.strip_prefix(b":")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_matches_gives_the_password() {
        let wanted = PassfileKey(["::1", "5432", "shop", "app"].map(str::to_owned));
        for (content, password) in [
            (&b"::1:5432:shop:app:one\n*:*:*:*:two"[..], Some("one")),
            (br"\:\:1:*:*:app:a\:b\\c:comment", Some(r"a:b\c")),
            (b"\xef\xbb\xbf*:*:*:*: one \r\n", Some(" one ")),
            (b"# caf\xe9\n*:543:*:*:no\n*:*:shops:*:no\n*:*:*:\\*:no\n*:*:*:*:last", Some("last")),
            (b"*:*:*:app:\n*:*:*:*:no", None),
            (b"*:*:*:app", None),
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, content).unwrap();
            assert_eq!(look_up(file.path(), &wanted).unwrap().as_deref(), password.map(str::as_bytes));
        }
    }
}
