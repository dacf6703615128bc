//! Tokens and brackets: as much of SQL's grammar as it takes to compare deparsed text.

use crate::model::identifier;

/// A token, or a bracketed run of them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Node {
    /// An unquoted word: a keyword or a number.
    Word(String),
    /// A quoted identifier, without its quotes.
    Name(String),
    /// A string constant, without its quotes.
    Text(String),
    /// Punctuation or an operator.
    Symbol(String),
    Round(Vec<Node>),
    Square(Vec<Node>),
}

impl Node {
    /// Whether this is the given keyword or symbol.
    pub(super) fn is(&self, token: &str) -> bool {
        matches!(self, Self::Word(text) | Self::Symbol(text) if text == token)
    }

    /// The identifier that it is, if it may be one.
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Word(name) | Self::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Keywords are deparsed in upper case, and a name that has a capital letter is quoted.
    pub(super) fn is_keyword(&self) -> bool {
        matches!(self, Self::Word(word) if word.starts_with(char::is_uppercase))
    }

    pub(super) fn is_operator(&self) -> bool {
        matches!(self, Self::Symbol(symbol) if symbol.starts_with(is_operator))
    }
}

/// Calls `look` with the nodes, and with those inside each of their brackets.
pub(super) fn visit<'a>(nodes: &'a [Node], look: &mut impl FnMut(&'a [Node])) {
    look(nodes);
    for node in nodes {
        if let Node::Round(inner) | Node::Square(inner) = node {
            visit(inner, look);
        }
    }
}

pub(super) fn has(nodes: &[Node], token: &str) -> bool {
    nodes.iter().any(|node| node.is(token))
}

pub(super) fn split<'a>(nodes: &'a [Node], token: &str) -> impl Iterator<Item = &'a [Node]> {
    nodes.split(move |node| node.is(token))
}

fn is_operator(letter: char) -> bool {
    "+-*/<>=~!@#%^&|`?".contains(letter)
}

/// Deeper than this, text is left as it is, so that no input can exhaust the stack.
const MAX_DEPTH: usize = 256;

/// `None` if a quote or bracket is unbalanced.
pub(super) fn parse(mut text: &str) -> Option<Vec<Node>> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '$';
    let mut enclosing = Vec::new();
    let mut nodes = Vec::new();
    loop {
        text = text.trim_start();
        let Some(first) = text.chars().next() else { return enclosing.is_empty().then_some(nodes) };
        let run = |belongs: &dyn Fn(char) -> bool| text.find(|letter| !belongs(letter)).unwrap_or(text.len());
        let mut length = first.len_utf8();
        match first {
            '(' | '[' if enclosing.len() == MAX_DEPTH => return None,
            '(' | '[' => enclosing.push((first, std::mem::take(&mut nodes))),
            ')' | ']' => {
                let (opener, outer) = enclosing.pop()?;
                let inner = std::mem::replace(&mut nodes, outer);
                nodes.push(match (opener, first) {
                    ('(', ')') => Node::Round(inner),
                    ('[', ']') => Node::Square(inner),
                    _ => return None,
                });
            }
            '\'' | '"' => {
                let content;
                (content, length) = quoted(text, first)?;
                nodes.push(if first == '"' { Node::Name(content) } else { Node::Text(content) });
            }
            _ if is_word(first) => {
                length = run(&is_word);
                nodes.push(Node::Word(text[..length].to_owned()));
            }
            _ => {
                if is_operator(first) {
                    length = run(&is_operator);
                } else if text.starts_with("::") {
                    length = 2;
                }
                nodes.push(Node::Symbol(text[..length].to_owned()));
            }
        }
        text = &text[length..];
    }
}

/// The content of the quoted token that `text` starts with, and the token's length.
fn quoted(text: &str, quote: char) -> Option<(String, usize)> {
    let mut content = String::new();
    let mut rest = &text[1..];
    loop {
        let (piece, after) = rest.split_once(quote)?;
        content.push_str(piece);
        let Some(after_doubled) = after.strip_prefix(quote) else { return Some((content, text.len() - after.len())) };
        content.push(quote);
        rest = after_doubled;
    }
}

/// One line, with spacing and quoting that depend on the tokens alone.
pub(super) fn render(nodes: &[Node]) -> String {
    let mut out = String::new();
    let mut previous = None;
    for node in nodes {
        if previous.is_some_and(|previous| spaced(previous, node)) {
            out.push(' ');
        }
        match node {
            Node::Word(text) | Node::Symbol(text) => out.push_str(text),
            Node::Name(name) => out.push_str(&identifier(name)),
            Node::Text(text) => out.push_str(&format!("'{}'", text.replace('\'', "''"))),
            Node::Round(inner) => out.push_str(&format!("({})", render(inner))),
            Node::Square(inner) => out.push_str(&format!("[{}]", render(inner))),
        }
        previous = Some(node);
    }
    out
}

fn spaced(before: &Node, after: &Node) -> bool {
    let binds = |node: &Node| node.is(".") || node.is("::");
    match (before, after) {
        _ if binds(before) || binds(after) || after.is(",") || after.is(";") => false,
        (Node::Symbol(_), _) => true,
        (_, Node::Square(_)) | (Node::Name(_), Node::Round(_)) => false,
        // Keywords are deparsed in upper case, and type names in lower.
        (Node::Word(word), Node::Round(_)) => word.starts_with(char::is_uppercase),
        _ => true,
    }
}
