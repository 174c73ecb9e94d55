//! The scripts that prepare a machine for the tests.

use std::fs;
use std::process::Command;

use crate::support::shell::Ran;
use crate::support::*;

#[test]
fn no_package_that_the_tests_install_brings_a_system_service() {
    let mut packages = Vec::new();
    for script in ["test", "need-hosts", "need-browser", "with-postgres", "python", "check-api"] {
        let text = fs::read_to_string(real_data::repository().join("scripts").join(script)).unwrap();
        let lists = text.lines().filter_map(|line| line.split_once("/need ").or(line.split_once("/need\" ")));
        packages.extend(lists.flat_map(|(_, list)| list.split(' ')).map(str::to_owned));
    }
    assert!(packages.contains(&"openssh-client".to_owned()) && !packages.contains(&"postgresql".to_owned()));
    for package in packages {
        let files = Ran::of(Command::new("dpkg-query").args(["--listfiles", &package]), "").stdout;
        let is_service = |file: &&str| file.starts_with("/etc/init.d/") || file.contains("/systemd/system/");
        assert_eq!(files.lines().find(is_service), None, "{package} belongs in scripts/need-server");
    }
}
