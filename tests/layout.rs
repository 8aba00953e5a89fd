//! The source keeps to the layers that `docs/architecture.md` describes.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

/// For each folder, its modules in order. A module may import only from those before it.
const LAYERS: [(&str, &str); 3] = [
    (
        "",
        "base platform config process rpc model fence policy store agent workspace access session network mcp watchers \
         doctor faces fuzz",
    ),
    ("mcp", "wire servers oauth remote gateway bridge"),
    ("faces", "http daemon client editor terminal dev_proxy cli"),
];

/// Every path from the crate's root that `source`, the text of `module`, names by `crate::` or `super::`.
fn paths_named(module: &[&str], source: &str) -> Vec<Vec<String>> {
    let token = Regex::new(r"//.*|\w+|::|\S").unwrap();
    let (code, tests) = source.split_once("\nmod tests {").unwrap_or((source, ""));
    let mut paths = Vec::new();
    for (text, module) in [(code, module.to_vec()), (tests, [module, &["tests"]].concat())] {
        let mut tokens = token.find_iter(text).map(|it| it.as_str()).filter(|it| !it.starts_with("//")).peekable();
        while let Some(&next) = tokens.peek() {
            match next {
                "crate" | "super" => read_path(&mut tokens, module.clone(), &mut paths),
                _ => _ = tokens.next(),
            }
        }
    }
    paths
}

fn read_path<'a>(
    tokens: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>,
    mut path: Vec<&'a str>,
    paths: &mut Vec<Vec<String>>,
) {
    match tokens.next().unwrap() {
        "{" => {
            while tokens.next_if_eq(&"}").is_none() {
                read_path(tokens, path.clone(), paths);
                while tokens.next_if(|it| ![",", "}"].contains(it)).is_some() {}
                tokens.next_if_eq(&",");
            }
            return;
        }
        "crate" => path.clear(),
        "super" => _ = path.pop(),
        "self" => {}
        name => path.push(name),
    }
    match tokens.next_if_eq(&"::") {
        Some(_) => read_path(tokens, path, paths),
        None if !path.is_empty() => paths.push(path.into_iter().map(String::from).collect()),
        None => {}
    }
}

/// Each import between two modules directly inside `folder`, as the importer, the imported and the file.
fn imports_in(folder: &str) -> BTreeSet<(String, String, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let parent = Vec::from_iter(folder.split_terminator('/'));
    let mut imports = BTreeSet::new();
    for entry in walkdir::WalkDir::new(src.join(folder)) {
        let path = entry.unwrap().path().to_owned();
        let file = path.strip_prefix(&src).unwrap().to_str().unwrap();
        let Some(stem) = file.strip_suffix(".rs") else { continue };
        let module = Vec::from_iter(stem.split('/').filter(|name| !["mod", "lib", "main"].contains(name)));
        let Some(importer) = module.get(parent.len()) else { continue };
        for named in paths_named(&module, &std::fs::read_to_string(&path).unwrap()) {
            if let Some(imported) = named.get(parent.len()).filter(|name| name != importer)
                && named[..parent.len()] == parent[..]
            {
                imports.insert((importer.to_string(), imported.clone(), file.to_owned()));
            }
        }
    }
    assert!(!imports.is_empty(), "no import was found in src/{folder}");
    imports
}

#[test]
fn a_module_imports_only_from_those_before_it() {
    let mut wrong = Vec::new();
    for (folder, order) in LAYERS {
        let rank = |name: &str| order.split_whitespace().position(|it| it == name);
        for (importer, imported, file) in imports_in(folder) {
            if rank(&importer).zip(rank(&imported)).is_none_or(|(importer, imported)| importer < imported) {
                wrong.push(format!(
                    "src/{file} imports from `{imported}`, which LAYERS doesn't put before `{importer}`"
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_files_of_the_gateway_form_no_ring() {
    let mut imports = imports_in("mcp/gateway");
    // A name that is not a file's comes from `mod.rs`, which itself imports from every file.
    assert_eq!(imports.iter().find(|(_, imported, _)| !imported.starts_with(char::is_lowercase)), None);
    // An import of a file that imports nothing is part of no ring. Taking those away leaves only rings.
    while let Some(harmless) = imports.iter().find(|(_, imported, _)| imports.iter().all(|it| it.0 != *imported)) {
        imports.remove(&harmless.clone());
    }
    assert_eq!(imports, BTreeSet::new());
}

#[test]
fn every_way_to_write_an_import_is_found() {
    let source = "use crate::{a, b::{self, C as D}};\nuse super::super::e::*; // crate::no\n\
                  fn f() { super::g::<u8>() }\nmod tests { use super::H; }";
    let found = Vec::from_iter(paths_named(&["x", "y"], source).iter().map(|path| path.join("::")));
    assert_eq!(found, ["a", "b", "b::C", "e::*", "x::g::<", "x::y::H"]);
}
