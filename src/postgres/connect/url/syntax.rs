//! libpq's two ways to write a connection string. The driver's parser refuses many of the keywords, and keeps no
//! record of which were given.

use percent_encoding::percent_decode_str;

use super::error::UrlError;

type Pairs = Vec<(String, String)>;

/// Keywords and values, in the order written.
pub(super) fn pairs(text: &str) -> Result<Pairs, UrlError> {
    let text = text.trim();
    match text.strip_prefix("postgresql://").or(text.strip_prefix("postgres://")) {
        Some(rest) => of_url(rest),
        // Most likely a shell variable that was not set, which must not lead to some default database.
        None if text.is_empty() => Err(UrlError::Malformed),
        None => of_words(text).ok_or(UrlError::Malformed),
    }
}

fn of_url(url: &str) -> Result<Pairs, UrlError> {
    let (login, rest) = url.split_once('@').filter(|(login, _)| !login.contains('/')).unwrap_or(("", url));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    // Part of a password would be taken for a host, and shown.
    if place.contains('@') || login.contains("password=") {
        return Err(UrlError::Unescaped);
    }
    let (servers, database) = place.split_once('/').unwrap_or((place, ""));
    let (hosts, ports): (Vec<&str>, Vec<&str>) =
        servers.split(',').map(host_and_port).collect::<Option<_>>().ok_or(UrlError::Malformed)?;
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let parts = [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
    let mut encoded: Vec<(&str, &str)> = parts.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        encoded.push(match parameter.split_once('=').ok_or(UrlError::Malformed)? {
            // JDBC's spelling, which libpq takes too.
            ("ssl", "true") => ("sslmode", "require"),
            pair => pair,
        });
    }
    encoded.into_iter().map(|(keyword, value)| Ok((decoded(keyword)?, decoded(value)?))).collect()
}

fn host_and_port(server: &str) -> Option<(&str, &str)> {
    let Some(bracketed) = server.strip_prefix('[') else { return server.split_once(':').or(Some((server, ""))) };
    let (host, after) = bracketed.split_once(']').filter(|(host, _)| !host.is_empty())?;
    Some((host, if after.is_empty() { after } else { after.strip_prefix(':')? }))
}

fn decoded(text: &str) -> Result<String, UrlError> {
    let is_escape = |after: &str| {
        after.get(..2).is_some_and(|digits| digits != "00" && digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    let decoded = percent_decode_str(text).decode_utf8().ok().filter(|_| text.split('%').skip(1).all(is_escape));
    decoded.map(String::from).ok_or(UrlError::Unescaped)
}

fn of_words(mut rest: &str) -> Option<Pairs> {
    let mut pairs = Vec::new();
    while !rest.is_empty() {
        let (keyword, after) = rest.split_once('=')?;
        let keyword = keyword.trim_ascii_end();
        if !keyword.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return None;
        }
        let (value, after) = value_at(after.trim_ascii_start())?;
        pairs.push((keyword.to_owned(), value));
        rest = after.trim_ascii_start();
    }
    Some(pairs)
}

/// The value that the text starts with, and what follows it.
fn value_at(text: &str) -> Option<(String, &str)> {
    let inside_quotes = text.strip_prefix('\'');
    let quoted = inside_quotes.is_some();
    let (mut letters, mut value) = (inside_quotes.unwrap_or(text).chars(), String::new());
    loop {
        match letters.next() {
            None if quoted => return None,
            None => break,
            Some('\\') => value.extend(letters.next()),
            Some('\'') if quoted => break,
            Some(space) if !quoted && space.is_ascii_whitespace() => break,
            Some(letter) => value.push(letter),
        }
    }
    Some((value, letters.as_str()))
}
