//! What the operating system keeps from a fenced program: files, sockets, processes and keys.

use serde_json::json;

use crate::testkit::{Computer, text};

#[test]
fn the_worktree_and_private_folders_can_be_written_and_nothing_of_the_users() {
    let computer = Computer::with_fence("");
    computer.sh("echo A=1 > .env; echo '# mine' > ~/.bashrc; mkdir ~/notes; echo mine > ~/notes/a");
    let session = computer.fenced_session();
    let before = computer.files();
    session
        .can("echo two > b.txt && touch $(mktemp -d)/a /tmp/a && mkdir -p $XDG_CACHE_HOME && touch $XDG_CACHE_HOME/a");
    assert_eq!(session.sh("cat b.txt"), "two\n");
    for path in [computer.work.join("a.txt"), computer.work.join(".git/config"), computer.home.join("config.toml")] {
        session.cannot(&format!("echo x >> {}", path.display()));
    }
    session.cannot("touch /usr/a || touch /etc/a || touch /a || touch ../a || touch ~/bin/a");
    session.attempt("echo x >> ~/.bashrc; echo x >> ~/.profile; rm -rf ~/notes");
    assert_eq!(computer.sh("cat ~/.bashrc ~/.profile ~/notes/a"), "# mine\nmine\n");
    computer.assert_files(&before);
    assert_eq!(session.state()["leash"], json!("long"));
    assert!(text(&session.state()["cwd"]).contains("/worktrees/"));
}
