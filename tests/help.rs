//! `longleash --help`, and the page that follows its groups.

use crate::testkit::*;

#[test]
fn every_command_is_in_a_group_and_is_documented_under_it() {
    let help = Computer::new().output(&["--help"]);
    let page = include_str!("../docs/commands.md");
    let groups = help.split("\n\n").filter_map(|part| part.split_once(":\n"));
    let groups: Vec<_> = groups.take_while(|(heading, _)| *heading != "Options").collect();
    assert_eq!(groups[0].0, "Start here");
    assert_has(groups[0].1, "  pair ");
    for (heading, commands) in groups {
        let (_, section) = page.split_once(&format!("\n## {heading}\n")).unwrap_or_else(|| {
            panic!("Put these in a group in help.rs, and give the group a section in commands.md:\n{commands}")
        });
        let section = section.split("\n## ").next().unwrap();
        for name in commands.lines().filter_map(|line| line[2..].split(' ').next().filter(|name| !name.is_empty())) {
            let is_documented = [' ', '`'].iter().any(|end| section.contains(&format!("`{name}{end}")));
            assert!(is_documented, "commands.md lacks `{name}` under {heading}");
        }
    }
}
