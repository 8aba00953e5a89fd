//! Finds the commands in a shell line by parsing it as Bash.

mod here_documents;
mod redirections;

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::wrappers;
use crate::model::verdict::{VerdictReason, Why};
use here_documents::literal_substitution;
pub use redirections::Redirection;

const MAX_LINE_BYTES: usize = 128 << 10;
const PARSE_TIMEOUT: Duration = Duration::from_millis(250);
/// The limit on scripts inside scripts, as in `bash -c "sh -c '…'"`.
const MAX_NESTING: usize = 6;

#[derive(Debug, Default)]
pub struct ShellLine {
    /// The commands that must each be allowed.
    pub commands: Vec<Command>,
    /// Everything that may run, including through wrappers such as `sudo`. Rules can deny these, but not allow them.
    pub may_run: Vec<Vec<String>>,
    pub redirections: Vec<Redirection>,
    /// The words that the shell expands as glob patterns.
    pub patterns: Vec<String>,
    /// The first reason found why the line may do more than its commands show.
    pub doubt: Option<VerdictReason>,
}

#[derive(Debug)]
pub struct Command {
    /// The unquoted words. Variable assignments come first.
    pub words: Vec<String>,
    pub joint: Joint,
    /// Where this command and those that it wraps are in `may_run`.
    pub runs: Range<usize>,
}

/// What comes between a command and the one before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Joint {
    /// Nothing, a new line, `;` or the start of a subshell.
    Sequence,
    And,
    Pipe,
    Other,
}

impl ShellLine {
    pub fn parse(text: &str) -> Self {
        Self::nested(text, 0, Instant::now() + PARSE_TIMEOUT)
    }

    fn nested(text: &str, depth: usize, deadline: Instant) -> Self {
        let mut visitor = TreeVisitor { text, depth, deadline, line: Self::default(), operators: String::new() };
        match tree_of(text, deadline).filter(|_| depth < MAX_NESTING) {
            Some(tree) => visitor.read(tree.root_node()),
            None => visitor.line.doubt = Some(Why::Unparsed.about(text)),
        }
        visitor.line
    }

    /// Adds what `other` may run or touch. Its `commands` are left out, so no rule has to allow them.
    pub fn include(&mut self, other: Self) {
        self.may_run.extend(other.may_run);
        self.redirections.extend(other.redirections.into_iter().map(|it| Redirection { command: None, ..it }));
        self.patterns.extend(other.patterns);
        self.doubt = self.doubt.take().or(other.doubt);
    }
}

fn tree_of(text: &str, deadline: Instant) -> Option<Tree> {
    if text.len() > MAX_LINE_BYTES || text.contains('\0') {
        return None;
    }
    // Bash treats control and non-ASCII bytes as ordinary letters, so replace them with one. The grammar takes some of
    // them for spaces, and its scanner reads out of bounds on others.
    let plain = |byte: u8| if byte.is_ascii_graphic() || b" \t\n".contains(&byte) { byte } else { b'%' };
    let mut bytes: Vec<_> = text.bytes().map(plain).collect();
    // It also skips a lone `-` before a here-document, as in `git commit -F - <<'END'`.
    text.match_indices(" - <<").for_each(|(at, _)| bytes[at + 1] = b'%');
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut is_late =
        |_: &_| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let options = ParseOptions::new().progress_callback(&mut is_late);
    parser.parse_with_options(&mut |at, _| bytes.get(at..).unwrap_or_default(), None, Some(options))
}

struct TreeVisitor<'a> {
    text: &'a str,
    depth: usize,
    deadline: Instant,
    line: ShellLine,
    /// The operators and brackets since the last command.
    operators: String,
}

impl<'a> TreeVisitor<'a> {
    fn read(&mut self, root: Node) {
        if root.has_error() {
            self.doubt(Why::Unparsed, root);
        }
        // An explicit stack is used because the agent controls the tree's depth, and could overflow the call stack.
        let (mut open, mut read_to) = (vec![root], 0);
        while let Some(node) = open.pop() {
            if Instant::now() > self.deadline {
                return self.doubt(Why::Unparsed, root);
            }
            let is_literal = self.is_literal(node);
            if !is_literal {
                self.visit(node);
            }
            if is_literal || node.child_count() == 0 {
                // The grammar may skip text, or split a word at an escaped newline where Bash joins it.
                let gap = self.text.get(read_to..node.start_byte()).unwrap_or("\\").replace("\\\n", "");
                let is_joined = gap.is_empty() && read_to < node.start_byte();
                if is_joined || !gap.trim_matches([' ', '\t', '\n']).is_empty() {
                    self.doubt(Why::Unparsed, root);
                }
                read_to = node.end_byte();
            }
            open.extend(children(node).into_iter().rev().filter(|_| !is_literal));
        }
        if !self.text.get(read_to..).is_some_and(|rest| rest.trim_matches([' ', '\t', '\n']).is_empty()) {
            self.doubt(Why::Unparsed, root);
        }
    }

    /// Whether the node is an expansion or a here-document's text that can't run anything, or split into words.
    fn is_literal(&self, node: Node) -> bool {
        match node.kind() {
            // In zsh, a subscript or a modifier after it would be evaluated: `$?:s/0/a/` is `a`.
            "simple_expansion" if self.source(node) == "$?" => match &self.text.as_bytes()[node.end_byte()..] {
                [b'[', ..] => false,
                [b':', next, ..] => !next.is_ascii_alphabetic() && *next != b'&',
                _ => true,
            },
            "command_substitution" => self.value_of(node).is_some(),
            "heredoc_body" => node.parent().is_some_and(|parent| self.is_plain_document(parent)),
            _ => false,
        }
    }

    /// The value of a quoted `"$(cat <<'END' …)"`.
    fn value_of(&self, node: Node) -> Option<&'a str> {
        let string = node.parent().filter(|parent| parent.kind() == "string")?;
        let is_whole = string.start_byte() + 1 == node.start_byte() && node.end_byte() + 1 == string.end_byte();
        let is_argument = string.parent().is_some_and(|parent| parent.kind() == "command");
        literal_substitution(self.text, node.byte_range()).filter(|_| is_whole && is_argument)
    }

    /// This is an allowlist: any kind of node that is not listed here makes the line ask.
    fn visit(&mut self, node: Node) {
        match node.kind() {
            "command" => self.command(node),
            "file_redirect" => self.redirection(node),
            "heredoc_redirect" | "herestring_redirect" => self.here_document(node),
            "command_substitution" | "process_substitution" => self.substitution(node),
            "simple_expansion" | "expansion" | "arithmetic_expansion" | "brace_expression" => self.substitution(node),
            "ansi_c_string" | "translated_string" => self.substitution(node),
            "word" | "string_content" | "$" if self.expands(node) => self.substitution(node),
            // Only as a command's prefix. On its own, as in `PATH=.; cargo`, an assignment affects later commands.
            "variable_assignment" if node.parent().is_some_and(|parent| parent.kind() == "command") => {}
            "comment" if self.text[..node.start_byte()].chars().last().is_none_or(|c| " \t\n;".contains(c)) => {}
            "program" | "list" | "pipeline" | "subshell" => {}
            // A lone redirection uses up the `|` or `&&` before it.
            "redirected_statement" if node.child_by_field_name("body").is_none() => self.operators.push(';'),
            "compound_statement" | "negated_command" | "redirected_statement" => {}
            "command_name" | "variable_name" | "word" | "number" | "concatenation" => {}
            "string" | "string_content" | "raw_string" => {}
            // To zsh and dash, a longer number is an argument.
            "file_descriptor" if matches!(self.source(node).as_bytes(), [b'0'..=b'9']) => {}
            // Without a space after it, Bash reads `{` or `!` as the start of a command's name.
            "{" | "!" if self.text[node.end_byte()..].starts_with([' ', '\t', '\n']) => self.operators += node.kind(),
            "&&" | "||" | "|" | "|&" | ";" | "&" | "(" | ")" | "}" => self.operators += node.kind(),
            "$" | "\"" | "=" | "==" | "\n" => {}
            ">" | ">>" | "<" | ">&" | "<&" | "&>" | "&>>" | "<<" | "<<-" | "<<<" | "heredoc_start" | "heredoc_end" => {}
            _ => self.doubt(Why::Syntax, node),
        }
    }

    fn command(&mut self, node: Node) {
        let mut parts = children(node);
        let breaks_line = |pair: &[Node]| {
            let gap = self.text.get(pair[0].end_byte()..pair[1].start_byte()).unwrap_or("\n");
            gap.replace("\\\n", "").contains('\n') || gap.is_empty() && !pair[1].kind().ends_with("_redirect")
        };
        if parts.windows(2).any(breaks_line) {
            self.doubt(Why::Unparsed, node);
        }
        // In `a && git 2>/dev/null push`, the grammar attaches `push` to the redirection, and the redirection to the
        // whole list. Those words have to be collected from there.
        let around = std::iter::successors(node.parent(), Node::parent).take_while(|it| {
            it.kind() == "redirected_statement"
                || it.end_byte() == node.end_byte() && matches!(it.kind(), "list" | "pipeline" | "negated_command")
        });
        let redirections = around.take(4).flat_map(children).filter(|it| it.kind() == "file_redirect");
        let adjacent = redirections.scan(node.end_byte(), |end, it| {
            let gap = self.text.get(std::mem::replace(end, it.end_byte())..it.start_byte())?;
            gap.trim().is_empty().then_some(it)
        });
        parts.extend(adjacent.flat_map(|it| destinations(it).into_iter().skip(1)));
        let words: Vec<_> =
            parts.into_iter().filter(|it| !it.kind().ends_with("_redirect")).map(|it| self.word(it)).collect();

        let joint = match std::mem::take(&mut self.operators).as_str() {
            "" | ";" | "(" => Joint::Sequence,
            "&&" => Joint::And,
            "|" | "|&" => Joint::Pipe,
            _ => Joint::Other,
        };
        if let Some(script) = wrappers::plain_script(&words) {
            self.add_inner_shell(ShellLine::nested(script, self.depth + 1, self.deadline));
            self.line.may_run.push(words);
            return;
        }
        let first_run = self.line.may_run.len();
        for run in wrappers::runs(&words) {
            if run[0].contains(['*', '?', '[', '{'])
                || wrappers::is_keyword(&run[0])
                || wrappers::runs_its_input(run)
                || wrappers::runs_a_helper(run)
            {
                self.doubt(Why::Syntax, node);
            }
            wrappers::scripts(run).iter().for_each(|script| self.add_script(script));
            self.line.may_run.push(run.to_vec());
        }
        self.line.commands.push(Command { words, joint, runs: first_run..self.line.may_run.len() });
    }

    /// Adds the script of `bash -c '…'` as if it stood in a subshell.
    fn add_inner_shell(&mut self, mut inner: ShellLine) {
        let (commands, runs) = (self.line.commands.len(), self.line.may_run.len());
        let moved = |it: Command| Command { runs: it.runs.start + runs..it.runs.end + runs, ..it };
        self.line.commands.extend(inner.commands.drain(..).map(moved));
        let moved = |it: Redirection| Redirection { command: it.command.map(|at| at + commands), ..it };
        self.line.redirections.extend(inner.redirections.drain(..).map(moved));
        self.line.include(inner);
        self.operators.push(')');
    }

    fn substitution(&mut self, node: Node) {
        self.doubt(Why::Substitution, node);
        if node.child_count() == 0 {
            self.add_backtick_scripts(self.source(node));
        }
    }

    /// Finds commands between backticks, which the grammar sometimes parses as plain text.
    fn add_backtick_scripts(&mut self, text: &str) {
        text.split('`').skip(1).step_by(2).for_each(|script| self.add_script(script));
    }

    /// Whether the text has an unescaped backtick or `$`. A `$` with no name after it, as in a regex, is literal.
    fn expands(&self, node: Node) -> bool {
        let is_quoted = node.parent().is_some_and(|parent| parent.kind() == "string");
        let mut is_escaped = false;
        self.source(node).char_indices().any(|(at, c)| {
            let is_plain = || match self.text[node.start_byte() + at + 1..].chars().next() {
                Some('"') => is_quoted,
                next => next.is_none_or(|next| " \t\n|)/".contains(next)),
            };
            let is_expansion = !is_escaped && (c == '`' || c == '$' && !is_plain());
            is_escaped = !is_escaped && c == '\\';
            is_expansion
        })
    }

    fn add_script(&mut self, script: &str) {
        self.line.include(ShellLine::nested(script, self.depth + 1, self.deadline));
    }

    fn word(&mut self, node: Node) -> String {
        if let Some(value) = node.child(1).filter(|_| node.kind() == "string").and_then(|it| self.value_of(it)) {
            return value.to_owned();
        }
        let source = self.source(node);
        // The grammar takes the descriptor in `0<a` for an argument. In zsh, the `2` of `2&>a` is one too.
        let after = self.text.get(node.end_byte()..).unwrap_or_default();
        if source.bytes().all(|byte| byte.is_ascii_digit())
            && (after.starts_with(['<', '>']) || after.starts_with("&>"))
        {
            self.doubt(Why::Unparsed, node);
        }
        let is_unquoted = |part: &Node| part.kind() == "word";
        let pieces = children(node.child(0).filter(|_| node.kind() == "command_name").unwrap_or(node));
        let bare: String = pieces.iter().filter(|it| is_unquoted(it)).map(|it| self.source(*it)).collect();
        // In zsh, the dots of a range may be quoted.
        if has_brace_expansion(&bare)
            || bare.contains('{') && has_brace_expansion(&source.replace(['"', '\'', '\\'], ""))
        {
            self.doubt(Why::Substitution, node);
        }
        let is_pattern = if node.kind() == "word" { source } else { &bare }.contains(['*', '?', '[']);
        match shlex::split(source.strip_prefix('$').filter(|rest| rest.starts_with('\'')).unwrap_or(source)).as_deref()
        {
            Some([word]) if !source.starts_with([' ', '\t', '\n']) => {
                self.line.patterns.extend(is_pattern.then(|| word.clone()));
                word.clone()
            }
            _ => {
                // Only the first reason is kept, and a substitution, which is visited later, explains more.
                self.doubt(if source.contains(['$', '`', '(']) { Why::Substitution } else { Why::Unparsed }, node);
                source.to_owned()
            }
        }
    }

    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn doubt(&mut self, why: Why, node: Node) {
        let source = self.source(node);
        self.line.doubt.get_or_insert_with(|| why.about(source));
    }
}

/// Whether the unquoted parts of a word expand, as `{a,b}` and `{1..3}` do. Git's `HEAD@{1}..HEAD@{0}` doesn't.
fn has_brace_expansion(bare: &str) -> bool {
    let is_list = |inside: &str| inside.contains(',') || inside.contains("..");
    let is_revision =
        |piece: &str| piece.split_once('}').is_some_and(|(inside, after)| !is_list(inside) && !after.contains('}'));
    let braced = bare.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}'));
    braced.is_some_and(|(inside, _)| is_list(inside)) && !bare.split('{').skip(1).all(is_revision)
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

fn destinations(redirection: Node) -> Vec<Node> {
    redirection.children_by_field_name("destination", &mut redirection.walk()).collect()
}
