//! Each crate's top-level modules are layers: a module may use only those before it.

use std::path::{Path, PathBuf};

use crate::support::real_data::repository;

const LAYERS: [(&str, &str); 4] = [
    ("omnium-core", "base model sport settings state rules decide feed query operations formats"),
    ("omnium-engine", "db txn writer access publishing save imports commands operations queries"),
    ("omnium-connect", "net expression import pull layout deliver notify"),
    ("omnium", "blocking stage_clock plain_text intake workers http demo rehearsal cli"),
];

fn source_files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        path.read_dir().unwrap().flat_map(|entry| source_files(&entry.unwrap().path())).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        vec![path.to_owned()]
    } else {
        Vec::new()
    }
}

/// The first word of each path that follows `root`: `a` and `b` for `crate::{a::X, b}`.
fn modules_named<'a>(code: &'a str, root: &str) -> Vec<&'a str> {
    let first_word =
        |text: &'a str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let mut modules = Vec::new();
    for rest in code.split(root).skip(1) {
        match rest.strip_prefix('{') {
            Some(list) => modules.extend(list.split(';').next().unwrap().split(',').map(first_word)),
            None => modules.push(first_word(rest)),
        }
    }
    modules
}

#[test]
fn no_module_uses_a_later_layer_of_its_crate() {
    for (name, layers) in LAYERS {
        let layers: Vec<&str> = layers.split(' ').collect();
        let source = repository().join("crates").join(name).join("src");
        for file in source_files(&source) {
            let path = file.strip_prefix(&source).unwrap().with_extension("");
            let steps: Vec<&str> =
                path.iter().map(|step| step.to_str().unwrap()).filter(|step| *step != "mod").collect();
            if ["lib", "main"].contains(&steps[0]) {
                continue;
            }
            let layer = layers.iter().position(|layer| *layer == steps[0]);
            let layer = layer.unwrap_or_else(|| panic!("{name} has a new module {}: give it a layer", steps[0]));
            let text = std::fs::read_to_string(&file).unwrap();
            let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            let mut used = modules_named(&code, "crate::");
            used.extend(modules_named(&code, &format!(" {}", "super::".repeat(steps.len()))));
            for module in used {
                assert!(!layers[layer + 1..].contains(&module), "{} uses the later layer {module}", file.display());
            }
        }
    }
}

#[test]
fn a_module_is_found_in_a_path_and_in_a_list() {
    let code = "use crate::rules::derive; use crate::{base, feed::lint}; crate::query::why()";
    assert_eq!(modules_named(code, "crate::"), ["rules", "base", "feed", "query"]);
}
