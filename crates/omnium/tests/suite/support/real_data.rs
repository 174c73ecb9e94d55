//! Published data, which is kept beside the repository and not in it.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::Database;
use super::shell::Ran;

pub type Line = HashMap<String, String>;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().to_owned()
}

/// `None` skips the test, aloud. In CI the data must be there.
pub fn folder(name: &str) -> Option<PathBuf> {
    let folder = repository().join("../shared/data").join(name);
    if !folder.is_dir() {
        assert!(std::env::var_os("CI").is_none(), "CI needs {}", folder.display());
        // The test runner hides what `eprintln` prints.
        let notice = format!("SKIPPED: a test needs real data in ../shared/data/{name}\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
        return None;
    }
    Some(folder)
}

pub fn loader(example: &str) -> String {
    format!("{}/examples/{example}/load", repository().display())
}

pub fn load(database: &Database, example: &str, folder: &Path) -> Ran {
    Ran::of(database.command(&loader(example)).arg(folder), "")
}

/// Read apart from omnium's own reader.
pub fn lines(file: impl AsRef<Path>) -> Vec<Line> {
    csv::Reader::from_path(file).unwrap().deserialize().map(Result::unwrap).collect()
}
