//! `longleash setup`, on other programs' settings as people save them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::testkit::*;

fn with_file(name: &str, content: &str) -> (Computer, PathBuf) {
    let computer = Computer::new();
    computer.configure(&computer.agent("mine", ""));
    let file = computer.root.join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, content).unwrap();
    (computer, file)
}

fn parsed(text: &str) -> Value {
    jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default()).unwrap()
}

#[test]
fn what_is_printed_is_what_is_written_and_names_this_binary() {
    let vscode = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    for (program, file, entry, first_word) in [
        ("zed", ".config/zed/settings.json", "/agent_servers/Longleash (mine)", "acp"),
        ("jetbrains", ".jetbrains/acp.json", "/agent_servers/Longleash (mine)", "acp"),
        ("cursor", ".cursor/mcp.json", "/mcpServers/longleash", "mcp"),
        ("vscode", &format!("{vscode}/Code/User/mcp.json"), "/servers/longleash", "mcp"),
    ] {
        let (computer, _) = with_file("unrelated", "");
        let printed: Value = serde_json::from_str(&computer.output(&["setup", program])).unwrap();
        let entry = printed.pointer(entry).unwrap();
        assert_eq!([&entry["command"], &entry["args"][0]], [BINARY, first_word]);
        assert_eq!(entry["env"], json!({"LONGLEASH_HOME": computer.home}));
        assert_eq!(entry["args"].to_string().contains("${"), program == "cursor");
        assert!(!computer.root.join(file).exists());
        computer.output(&["setup", program, "--write"]);
        assert_eq!(parsed(&fs::read_to_string(computer.root.join(file)).unwrap()), printed);
    }
}

#[test]
fn a_merge_keeps_all_else_with_a_backup_and_a_second_changes_nothing() {
    let before = "\u{feff}// 내 설정\r\n{\r\n\t\"theme\": \"One\", /* why */\r\n\t\"agent_servers\": {\r\n\t\t\"Other\": {},\r\n\t\t\
        \"Longleash (mine)\": { \"command\": \"/old\", \"env\": { \"MINE\": \"1\" } },\r\n\t},\r\n}\r\n";
    let (computer, real) = with_file("dotfiles/zed.json", before);
    let link = computer.root.join(".config/zed/settings.json");
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    fs::set_permissions(&real, PermissionsExt::from_mode(0o740)).unwrap();

    assert_has(&computer.output(&["setup", "zed", "--write"]), "settings.json.backup-1");
    let after = fs::read_to_string(&real).unwrap();
    assert!(
        after.starts_with(&before[..before.find("\"Longleash").unwrap()]) && !after.replace("\r\n", "").contains('\n'),
        "{after}"
    );
    let entry = parsed(&after)["agent_servers"]["Longleash (mine)"].take();
    assert_eq!([&entry["command"], &entry["type"], &entry["env"]["MINE"]], [BINARY, "custom", "1"]);
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o740);
    assert_has(&computer.output(&["setup", "zed", "--write"]), "has it already");
    assert_has(&computer.output(&["setup", "zed", "--write", "--agent", "demo"]), "backup-2");
    assert_eq!(fs::read_to_string(link.with_extension("json.backup-1")).unwrap(), before);
}

#[test]
fn a_file_with_nothing_in_it_is_filled_and_a_broken_one_is_left_alone() {
    for empty in ["", "\n", "// only a comment", "{}"] {
        let (computer, file) = with_file(".cursor/mcp.json", empty);
        computer.output(&["setup", "cursor", "--write"]);
        assert_eq!(parsed(&fs::read_to_string(file).unwrap())["mcpServers"]["longleash"]["command"], BINARY);
    }
    for (broken, cause) in [
        ("{\"a\": ", "line 1"),
        ("[]", "not an object"),
        ("{\"a\": 1 \"b\": 2}", "line 1"),
        ("{a: 1}", "line 1"),
        (r#"{"mcpServers": {}, "mcpServers": {}}"#, "twice"),
        (r#"{"mcpServers": {"longleash": {"url": "u"}}}"#, "by a `url`"),
        ("{\"mcpServers\": 1}", "`mcpServers` is not"),
    ] {
        let (computer, file) = with_file(".cursor/mcp.json", broken);
        assert_has(&computer.complaint(&["setup", "cursor", "--write"]), cause);
        assert_eq!(fs::read_to_string(file).unwrap(), broken);
    }
}

#[test]
fn codex_keeps_its_comments_and_its_other_servers() {
    for before in [
        "# mine\r\nmodel = 'a' # why\r\n\r\n[mcp_servers.other]\r\ncommand = 'b'\r\n",
        "mcp_servers = { other = { command = 'b' } }",
    ] {
        let (computer, file) = with_file(".codex/config.toml", before);
        computer.output(&["setup", "codex", "--write"]);
        let after = fs::read_to_string(file).unwrap();
        let servers = toml::from_str::<Value>(&after).unwrap()["mcp_servers"].take();
        assert_eq!([&servers["other"]["command"], &servers["longleash"]["command"]], ["b", BINARY], "{after}");
        assert!(!before.contains('#') || after.starts_with(before), "{after}");
        assert_has(&computer.output(&["setup", "codex", "--write"]), "has it already");
    }
}

#[test]
fn codex_passes_on_the_desktop_session_beside_the_variables_that_the_user_named() {
    let (computer, file) = with_file(".codex/config.toml", "[mcp_servers.longleash]\nenv_vars = ['MINE']\n");
    computer.output(&["setup", "codex", "--write"]);
    let settings: Value = toml::from_str(&fs::read_to_string(file).unwrap()).unwrap();
    let passed = settings["mcp_servers"]["longleash"]["env_vars"].as_array().unwrap();
    for name in ["MINE", "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"] {
        assert!(passed.contains(&name.into()), "{settings}");
    }
}

#[test]
fn the_rest_are_told_how() {
    let (computer, _) = with_file("unrelated", "");
    assert_has(&computer.output(&["setup", "neovim"]), &format!("\"{BINARY}\", \"acp\", \"--agent\", \"mine\""));
    assert_has(&computer.complaint(&["setup", "neovim", "--write"]), "paste");
    assert_has(&computer.complaint(&["setup", "zed", "--agent", "nope"]), "There is no agent");
    let line = computer.output(&["setup", "claude-code"]);
    assert_has(&computer.complaint(&["setup", "claude-code", "--write"]), line.trim());
    computer.program("bin/claude", "#!/bin/sh\nprintf '%s\\n' claude \"$@\"\n");
    let ran = computer.output(&["setup", "claude-code", "--write"]);
    assert_eq!(ran.lines().collect::<Vec<_>>(), shlex::split(&line).unwrap());
}
