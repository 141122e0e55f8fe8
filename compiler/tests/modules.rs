//! No module of the compiler imports one that imports it. A module may use what its own parent defines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// For each module, the siblings that it or its children name.
type Imports = BTreeMap<Vec<String>, BTreeSet<Vec<String>>>;
/// Each module's path below the crate, and its code.
type Sources = BTreeMap<Vec<String>, String>;

fn read(folder: &Path, module: &[String], sources: &mut Sources) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let child = [module, &[name.to_owned()]].concat();
        if path.is_dir() {
            read(&path, &child, sources);
        } else {
            let text = std::fs::read_to_string(&path).unwrap();
            let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            sources.insert(
                if ["lib", "mod"].contains(&name) { module.to_vec() } else { child },
                code.join("\n"),
            );
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The paths that start `text`: `a::b` is one, and `a::{b, c}` two.
fn paths(text: &str) -> Vec<Vec<&str>> {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap_or(text.len());
    let stem: Vec<_> = words(&text[..end]).collect();
    match text[end..].strip_prefix('{').filter(|_| text[..end].ends_with("::")) {
        Some(list) => {
            words(list.split(';').next().unwrap()).map(|last| [&stem[..], &[last]].concat()).collect()
        }
        None => vec![stem],
    }
}

/// The module that defines what `path` names, seen from `module`.
fn resolve(sources: &Sources, module: &[String], path: &[&str]) -> Vec<String> {
    let mut at = module.to_vec();
    for &name in path {
        let child = |name: &str| {
            Some([&at[..], &[name.to_owned()]].concat()).filter(|child| sources.contains_key(child))
        };
        let exports = |statement: &str| {
            let from = child(words(statement).next()?)?;
            let listed = if statement.contains('*') { &sources[&from] } else { statement };
            let declares = |kind| {
                listed.contains(&format!("pub {kind} {name}")) || listed.contains(&format!("    {name} {{"))
            };
            let has = if statement.contains('*') {
                ["struct", "enum", "const", "fn"].into_iter().any(declares)
            } else {
                words(listed).any(|word| word == name)
            };
            has.then_some(from)
        };
        let mut uses = sources[&at].split("use ").skip(1).map(|rest| rest.split(';').next().unwrap());
        at = match name {
            "crate" => Vec::new(),
            "super" => at[..at.len() - 1].to_vec(),
            _ => match child(name).or_else(|| uses.find_map(exports)) {
                Some(child) => child,
                None => break,
            },
        };
    }
    at
}

fn imports(sources: &Sources) -> Imports {
    let mut imports = Imports::new();
    for (module, code) in sources.iter().filter(|(module, _)| !module.is_empty()) {
        let starts = ["crate::", "super::"].into_iter().flat_map(|root| code.match_indices(root));
        for (start, _) in starts.filter(|&(start, _)| !code[..start].ends_with("::")) {
            for used in paths(&code[start..]).iter().map(|path| resolve(sources, module, path)) {
                if let Some(depth) = module.iter().zip(&used).position(|(a, b)| a != b) {
                    imports.entry(module[..=depth].to_vec()).or_default().insert(used[..=depth].to_vec());
                }
            }
        }
    }
    imports
}

/// The modules that are in a circle of imports, or lead to one.
fn circular(sources: &Sources) -> Imports {
    let mut left = imports(sources);
    while let Some(leaf) = left.iter().find(|(_, used)| used.iter().all(|used| !left.contains_key(used))) {
        left.remove(&leaf.0.clone());
    }
    left
}

fn compiler() -> Sources {
    let mut sources = Sources::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut sources);
    sources
}

#[test]
fn modules_depend_one_way() {
    assert_eq!(circular(&compiler()), Imports::new());
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let faults = [
        ("view", "use crate::kernel::Kernel;"),
        ("kernel", "use crate::{CompileError, Program};"),
        ("cost/engine", "fn f() { crate::plan::best(); }"),
        ("plan/segment", "use super::Plan;"),
        ("dataflow/direct/load", "use super::super::depth_first::DepthFirst;"),
    ];
    for (module, line) in faults {
        let (mut sources, module) = (compiler(), module.split('/').map(str::to_owned).collect::<Vec<_>>());
        sources.get_mut(&module).unwrap().push_str(&format!("\n{line}"));
        assert!(!circular(&sources).is_empty(), "{line}");
    }
}
