//! What each module of a file mentions, as it is written. Every `cfg` counts, tests included.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::{
    Expr, Ident, Lit, Meta, UseTree,
    ext::IdentExt,
    visit::{self, Visit},
};

/// `a::b::c`. A module's starts with the name of its crate.
pub type Path = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub file: String,
    pub paths: BTreeSet<Path>,
    /// The names that `use`, `type` and `extern crate` give to other paths, wherever in the module.
    pub aliases: BTreeMap<String, BTreeSet<Path>>,
    /// Those of the aliases that `type` defines.
    pub types: BTreeSet<String>,
    pub globs: BTreeSet<Path>,
    pub includes: Vec<Include>,
}

/// A file that is compiled in by its name.
pub struct Include {
    /// As much of the start of the name as is written out. `env!("X")` is `$X`.
    pub name: String,
    /// By `#[path]` or `include!`, and not as data.
    pub is_code: bool,
}

/// Adds `source`, which is the module `scope`, and the modules written inside it.
pub fn collect(modules: &mut BTreeMap<Path, Module>, scope: Path, file: &str, source: &str) -> syn::Result<()> {
    let mut collector = Collector { modules, file, scope, defining: None };
    collector.module();
    collector.visit_file(&syn::parse_file(source)?);
    Ok(())
}

struct Collector<'a> {
    modules: &'a mut BTreeMap<Path, Module>,
    file: &'a str,
    scope: Path,
    /// The type alias being read, which stands for every path in it.
    defining: Option<String>,
}

impl<'ast> Visit<'ast> for Collector<'_> {
    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        item.attrs.iter().for_each(|attribute| self.visit_attribute(attribute));
        if let Some((_, items)) = &item.content {
            self.scope.push(name(&item.ident));
            self.module();
            items.iter().for_each(|item| self.visit_item(item));
            self.scope.pop();
        }
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        self.import(&[], &item.tree);
    }

    fn visit_item_extern_crate(&mut self, item: &'ast syn::ItemExternCrate) {
        self.alias(name(item.rename.as_ref().map_or(&item.ident, |(_, rename)| rename)), vec![name(&item.ident)]);
    }

    fn visit_item_type(&mut self, item: &'ast syn::ItemType) {
        self.module().types.insert(name(&item.ident));
        self.defining = Some(name(&item.ident));
        visit::visit_item_type(self, item);
        self.defining = None;
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.mention(path.segments.iter().map(|segment| name(&segment.ident)).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.visit_path(&call.path);
        call.path.segments.iter().for_each(|segment| self.include(&segment.ident, call.tokens.clone()));
        self.scan(&[], call.tokens.clone());
    }

    fn visit_attribute(&mut self, attribute: &'ast syn::Attribute) {
        match &attribute.meta {
            Meta::NameValue(pair) if pair.path.is_ident("path") => {
                if let Expr::Lit(syn::ExprLit { lit: Lit::Str(file), .. }) = &pair.value {
                    self.module().includes.push(Include { name: file.value(), is_code: true });
                }
            }
            Meta::List(list) => {
                self.scan_attribute(list.tokens.clone());
                self.scan(&[], list.tokens.clone());
            }
            _ => {}
        }
        visit::visit_attribute(self, attribute);
    }
}

impl Collector<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules
            .entry(self.scope.clone())
            .or_insert_with(|| Module { file: self.file.to_owned(), ..Module::default() })
    }

    fn mention(&mut self, path: Path) {
        // Alone, these are a receiver or a visibility.
        if matches!(&path[..], [word] if ["self", "super", "crate"].contains(&word.as_str())) {
            return;
        }
        if let Some(alias) = self.defining.clone() {
            self.module().aliases.entry(alias).or_default().insert(path.clone());
        }
        self.module().paths.insert(path);
    }

    fn alias(&mut self, alias: String, path: Path) {
        self.module().aliases.entry(alias).or_default().insert(path.clone());
        self.mention(path);
    }

    fn import(&mut self, prefix: &[String], tree: &UseTree) {
        let to = |last: &Ident| {
            if last == "self" && !prefix.is_empty() { prefix.to_vec() } else { [prefix, &[name(last)]].concat() }
        };
        match tree {
            UseTree::Path(step) => self.import(&to(&step.ident), &step.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.import(prefix, tree)),
            UseTree::Name(leaf) => self.alias(to(&leaf.ident).pop().unwrap_or_default(), to(&leaf.ident)),
            UseTree::Rename(leaf) => self.alias(name(&leaf.rename), to(&leaf.ident)),
            UseTree::Glob(_) => {
                self.module().globs.insert(prefix.to_vec());
                self.mention(prefix.to_vec());
            }
        }
    }

    /// A macro's arguments have no grammar, so whatever looks like a path is one.
    fn scan(&mut self, prefix: &[String], tokens: TokenStream) {
        use TokenTree::{Group, Ident, Punct};
        let tokens = Vec::from_iter(tokens);
        let (mut rest, mut path) = (&tokens[..], prefix.to_vec());
        while let [token, after @ ..] = rest {
            rest = after;
            match (token, after) {
                (Ident(word), [Punct(one), Punct(two), next, ..]) if [one.as_char(), two.as_char()] == [':'; 2] => {
                    path.push(name(word));
                    if matches!(next, Ident(_)) || matches!(next, Group(group) if group.delimiter() == Delimiter::Brace)
                    {
                        rest = &after[2..];
                        continue;
                    }
                    self.mention(path);
                }
                (Ident(word), _) => {
                    if let [Punct(bang), Group(arguments), ..] = after
                        && bang.as_char() == '!'
                    {
                        self.include(word, arguments.stream());
                    }
                    path.push(name(word));
                    self.mention(path);
                }
                (Punct(hash), [Group(attribute), ..]) if hash.as_char() == '#' => {
                    self.scan_attribute(attribute.stream())
                }
                (Group(group), _) => self.scan(&path, group.stream()),
                _ => {}
            }
            path = prefix.to_vec();
        }
    }

    /// Finds `path = "a.rs"`, as under `cfg_attr`, and paths in strings, as in serde's `with = "a::b"`.
    fn scan_attribute(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        for (at, token) in tokens.iter().enumerate() {
            match (token, tokens.get(at + 2).and_then(string)) {
                (TokenTree::Group(group), _) => self.scan_attribute(group.stream()),
                (TokenTree::Ident(key), Some(name)) if key == "path" => {
                    self.module().includes.push(Include { name, is_code: true })
                }
                (TokenTree::Ident(_), Some(text)) if text.contains("::") => {
                    self.scan(&[], text.parse().unwrap_or_default())
                }
                _ => {}
            }
        }
    }

    fn include(&mut self, macro_name: &Ident, arguments: TokenStream) {
        if ["include", "include_str", "include_bytes"].iter().any(|include| macro_name == include) {
            let mut name = String::new();
            spell(arguments, &mut name);
            self.module().includes.push(Include { name, is_code: macro_name == "include" });
        }
    }
}

/// Evaluates strings, `concat!` and `env!`, and stops at anything else.
fn spell(tokens: TokenStream, text: &mut String) -> Option<()> {
    let tokens = Vec::from_iter(tokens);
    for argument in tokens.split(|token| matches!(token, TokenTree::Punct(comma) if comma.as_char() == ',')) {
        match argument {
            [] => {}
            [literal] => text.push_str(&string(literal)?),
            [.., TokenTree::Ident(call), _, TokenTree::Group(inner)] if call == "concat" || call == "env" => {
                text.extend((call == "env").then_some('$'));
                spell(inner.stream(), text)?;
            }
            _ => return None,
        }
    }
    Some(())
}

fn string(token: &TokenTree) -> Option<String> {
    syn::parse2::<syn::LitStr>(token.clone().into()).ok().map(|literal| literal.value())
}

fn name(ident: &Ident) -> String {
    ident.unraw().to_string()
}
