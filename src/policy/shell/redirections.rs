//! Reads a line's redirections and here-documents.

use tree_sitter::Node;

use super::here_documents::HereDocument;
use super::{Joint, TreeVisitor, children, destinations};
use crate::model::verdict::Why;
use crate::policy::wrappers;

#[derive(Debug)]
pub struct Redirection {
    pub file: String,
    pub writes: bool,
    /// The index of its command. None if it belongs to a group of commands, or to a script inside the line.
    pub command: Option<usize>,
}

impl Redirection {
    /// Whether it may write a file that a glob turns into an option, or that a search or git obeys.
    pub fn may_steer(&self) -> bool {
        let name = wrappers::program(&self.file);
        self.writes && (name.eq_ignore_ascii_case("HEAD") || self.file.split('/').any(may_steer))
    }
}

fn may_steer(name: &str) -> bool {
    name.starts_with(['-', '!', '(', '.']) && !matches!(name, "." | "..")
}

impl TreeVisitor<'_> {
    pub(super) fn redirection(&mut self, node: Node) {
        // A command that is given another input no longer reads its pipe.
        if self.source(node).starts_with(['<', '0'])
            && let Some(command) = self.line.commands.last_mut().filter(|it| it.joint == Joint::Pipe)
        {
            command.joint = Joint::Other;
        }
        let targets = destinations(node);
        let Some(target) = targets.first().map(|it| self.word(*it)) else { return self.doubt(Why::Redirection, node) };
        let copies = children(node).iter().any(|it| matches!(it.kind(), ">&" | "<&"));
        let is_descriptor = copies && !target.is_empty() && target.bytes().all(|byte| byte.is_ascii_digit());
        if !is_descriptor && target != "/dev/null" {
            // In zsh, `>!a` writes `a` and `=ls` is a program's path.
            let is_literal = !self.line.patterns.contains(&target) && !target.contains("$?");
            if !is_literal || target.is_empty() || target.starts_with(['!', '=']) || copies {
                self.doubt(Why::Redirection, node);
            }
            let has_command = node.parent().is_some_and(|parent| {
                parent.kind() != "redirected_statement" || parent.child_by_field_name("body").is_some()
            });
            let command = self.line.commands.len().checked_sub(1).filter(|_| has_command && self.operators.is_empty());
            let writes = !children(node).iter().any(|it| it.kind() == "<");
            self.line.redirections.push(Redirection { file: target, writes, command });
        }
        if targets.len() > 1 || self.source(node).contains('\n') || self.names_a_descriptor(node) {
            self.doubt(Why::Syntax, node);
        }
    }

    /// Whether the redirection is as in `{PATH}>a`, which sets that variable.
    fn names_a_descriptor(&self, redirection: Node) -> bool {
        self.text[..redirection.start_byte()].ends_with('}')
    }

    /// A here-document is only data, unless a shell reads it as its script or `xargs` as its arguments.
    pub(super) fn here_document(&mut self, node: Node) {
        let is_plain = node.kind() == "herestring_redirect" || self.is_plain_document(node);
        let may_be_run = |run: &Vec<String>| {
            let name = wrappers::program(&run[0]);
            wrappers::runs_others(name) || matches!(name, "." | "source")
        };
        let is_data = !self.line.may_run.last().is_some_and(may_be_run) && !self.text.contains("xargs ");
        if !is_plain || !is_data || self.names_a_descriptor(node) {
            self.doubt(Why::Redirection, node);
        }
        let part = |kind: &str| children(node).into_iter().find(|it| it.kind() == kind);
        let (body, is_script) =
            (part("heredoc_body"), self.line.may_run.last().is_some_and(|run| wrappers::runs_its_input(run)));
        if let Some((start, body)) = part("heredoc_start").zip(body)
            && !self.source(start).contains(['\'', '"', '\\'])
        {
            self.add_backtick_scripts(self.source(body));
        }
        if is_script {
            let script = body.map(|it| self.source(it).to_owned()).or_else(|| Some(self.word(node.named_child(0)?)));
            self.add_script(&script.unwrap_or_default());
        }
    }

    /// Whether a here-document is only data, and the grammar has found the same parts in it as Bash would.
    pub(super) fn is_plain_document(&self, node: Node) -> bool {
        let parts = children(node);
        let opening = parts.iter().find(|it| matches!(it.kind(), "<<" | "<<-"));
        let Some(HereDocument { body, end }) = opening.and_then(|it| HereDocument::at(self.text, it.start_byte()))
        else {
            return false;
        };
        let is_placed = |part: &Node| match part.kind() {
            "heredoc_body" => part.start_byte() >= body.start,
            "heredoc_end" => part.start_byte() >= body.end && part.end_byte() == end,
            _ => part.end_byte() < body.start,
        };
        // The grammar puts the rest of the first line inside the here-document, where we don't look for arguments.
        node.end_byte() == end && parts.iter().all(is_placed) && node.child_by_field_name("argument").is_none()
    }
}
