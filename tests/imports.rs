//! Checks the order of the six directories in `src`, and that no modules import each other in a
//! circle.
//!
//! A module and its own submodules may use each other. Test code may use anything.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemMod, ItemUse, UseTree};

/// The directories in `src`. Each may import only from those before it.
const LAYERS: [&str; 6] = ["os", "htcondor", "measure", "diagnose", "tune", "ui"];

/// The path of a module or an item, from the root of the crate.
type ItemPath = Vec<String>;
/// For each module, the modules beside it that it or its submodules import from.
type Graph = BTreeMap<ItemPath, BTreeSet<ItemPath>>;

#[test]
fn each_folder_imports_only_from_those_before_it() {
    let graph = Imports::of_the_crate().between_siblings();
    for (position, &layer) in LAYERS.iter().enumerate() {
        let Some(imported) = graph.get(&vec![layer.to_owned()]) else {
            continue;
        };
        for other in imported {
            let is_earlier = LAYERS[..position].contains(&other[0].as_str());
            assert!(is_earlier, "{layer} imports from {}", other[0]);
        }
    }
    // Without this, a reader that finds no imports would pass.
    assert_eq!(graph[&vec!["ui".to_owned()]].len(), LAYERS.len() - 1);
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let graph = Imports::of_the_crate().between_siblings();
    let mut imports_in_circles = Vec::new();
    for (module, imported) in &graph {
        for other in imported {
            if reachable(&graph, other).contains(module) {
                imports_in_circles.push(format!("{} -> {}", module.join("::"), other.join("::")));
            }
        }
    }
    assert!(imports_in_circles.is_empty(), "{imports_in_circles:#?}");
}

/// Returns `start`, and every module that a chain of imports leads to from it.
fn reachable<'a>(graph: &'a Graph, start: &'a ItemPath) -> BTreeSet<&'a ItemPath> {
    let mut seen = BTreeSet::new();
    let mut waiting = vec![start];
    while let Some(module) = waiting.pop() {
        if seen.insert(module) {
            waiting.extend(graph.get(module).into_iter().flatten());
        }
    }
    seen
}

fn source_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name)
}

/// Every path that the crate's modules name, gathered by a walk over their syntax trees.
#[derive(Default)]
struct Imports {
    /// The module that is being read.
    current: ItemPath,
    /// Each module, with a path that it names.
    named: Vec<(ItemPath, ItemPath)>,
    /// Where each name that a `use` brings into a module comes from.
    origins: BTreeMap<ItemPath, ItemPath>,
}

impl Imports {
    fn of_the_crate() -> Self {
        let mut imports = Self::default();
        imports.read("lib.rs");
        imports
    }

    fn read(&mut self, file: &str) {
        let text = fs::read_to_string(source_path(file)).unwrap();
        self.visit_file(&syn::parse_file(&text).unwrap());
    }

    /// Turns a path as it is written in the current module into one from the root.
    fn absolute(&self, written: &[String]) -> ItemPath {
        let mut path = self.current.clone();
        for part in written {
            match part.as_str() {
                "crate" => path.clear(),
                "super" => path.truncate(path.len() - 1),
                "self" => {}
                _ => path.push(part.clone()),
            }
        }
        path
    }

    /// Notes every path in a `use` tree. `prefix` is the part of the path before the tree.
    fn note_use(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.note_use(&with(&path.ident), &path.tree),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.note_use(prefix, tree);
                }
            }
            UseTree::Name(name) => self.note_name(&with(&name.ident), None),
            UseTree::Rename(name) => self.note_name(&with(&name.ident), Some(&name.rename)),
            UseTree::Glob(_) => self.note_path(self.absolute(prefix)),
        }
    }

    /// Notes one name that a `use` brings into the current module.
    fn note_name(&mut self, written: &[String], alias: Option<&syn::Ident>) {
        let origin = self.absolute(written);
        let name = alias.map_or(origin.last().unwrap().clone(), ToString::to_string);
        self.origins.insert(self.absolute(&[name]), origin.clone());
        self.note_path(origin);
    }

    /// Notes that the current module names `path`.
    fn note_path(&mut self, path: ItemPath) {
        self.named.push((self.current.clone(), path));
    }

    /// Follows re-exports to the module that defines the item.
    fn defined_at(&self, path: &ItemPath) -> ItemPath {
        for length in 1..=path.len() {
            let (start, rest) = path.split_at(length);
            // An item of another crate seems to come from a submodule of the one that uses it.
            if let Some(origin) = self.origins.get(start)
                && !origin.starts_with(start)
            {
                return self.defined_at(&[origin, rest].concat());
            }
        }
        path.clone()
    }

    /// Turns each import into one between siblings: the two modules at which the importing path and
    /// the imported path part.
    fn between_siblings(&self) -> Graph {
        let mut graph = Graph::new();
        for (module, named) in &self.named {
            let item = self.defined_at(named);
            let shared = module
                .iter()
                .zip(&item)
                .take_while(|(ours, theirs)| ours == theirs)
                .count();
            if shared < module.len() && shared < item.len() {
                let imported = graph.entry(module[..=shared].to_vec()).or_default();
                imported.insert(item[..=shared].to_vec());
            }
        }
        graph
    }
}

/// Says whether one of the attributes is `#[cfg(test)]`.
fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        let argument = attribute.parse_args::<syn::Ident>();
        attribute.path().is_ident("cfg") && argument.is_ok_and(|argument| argument == "test")
    })
}

impl Visit<'_> for Imports {
    fn visit_item(&mut self, item: &Item) {
        if let Item::Mod(module) = item
            && is_for_tests(&module.attrs)
        {
            return;
        }
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        self.current.push(module.ident.to_string());
        let stem = self.current.join("/");
        if module.content.is_some() {
            visit::visit_item_mod(self, module);
        } else if source_path(&stem).is_dir() {
            self.read(&format!("{stem}/mod.rs"));
        } else {
            self.read(&format!("{stem}.rs"));
        }
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.note_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let parts = path.segments.iter();
        let written: Vec<String> = parts.map(|part| part.ident.to_string()).collect();
        self.note_path(self.absolute(&written));
        visit::visit_path(self, path);
    }
}
