//! What the demo agent says and does.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::json;

use super::{CallOutcome, Demo, Interruption};

const FILE: &str = "hello.txt";
const COMMAND: &str = "date | tee last-run.txt";

/// A text in English and in Korean.
type Translations = [&'static str; 2];

const THOUGHT: Translations = [
    "I'll show an edit and a command, and ask before each.",
    "파일 수정과 명령 실행을 보여 주고, 매번 먼저 물어봐야겠다.",
];
const HELLO: Translations = [
    "I'm the **demo agent**. I have no model, so I follow a script, in a scratch folder. \
     A real agent looks the same here.",
    "저는 **데모 에이전트**입니다. 모델이 없어서 임시 폴더에서 정해진 순서대로만 움직입니다. 실제 에이전트도 이렇게 보입니다.",
];
const STEPS: [Translations; 2] =
    [["Add a line to hello.txt", "hello.txt에 한 줄 추가"], ["Run a command", "명령 실행"]];
const EDIT: Translations = ["Edit hello.txt", "hello.txt 수정"];
const LINE: Translations = ["Hello from the demo agent, visit N.\n", "데모 에이전트의 N번째 인사입니다.\n"];
const PLANNED: Translations =
    ["That is the plan. In this mode I change nothing.", "계획은 이렇습니다. 이 모드에서는 아무것도 바꾸지 않습니다."];
/// `EDITED` and `RAN` are indexed by `CallOutcome`.
const EDITED: [Translations; 3] = [
    ["- I left `hello.txt` alone.\n", "- `hello.txt`는 그대로 두었습니다.\n"],
    ["- I could not write `hello.txt`.\n", "- `hello.txt`에 쓰지 못했습니다.\n"],
    ["- I added a line to `hello.txt`.\n", "- `hello.txt`에 한 줄을 추가했습니다.\n"],
];
const RAN: [Translations; 3] = [
    ["- I did not run the command.\n", "- 명령은 실행하지 않았습니다.\n"],
    ["- I ran the command, and it failed.\n", "- 명령을 실행했지만 실패했습니다.\n"],
    ["- I ran the command.\n", "- 명령을 실행했습니다.\n"],
];
const NEXT: Translations = [
    "\nTo use your own agent, run this on the computer:\n\n```sh\nlongleash agent add ID -- COMMAND\n```",
    "\n내 에이전트를 쓰려면 컴퓨터에서 다음을 실행하세요.\n\n```sh\nlongleash agent add ID -- COMMAND\n```",
];
const FOLLOW_UP: Translations = [
    "Your follow-up arrived, but with no model I can't act on it. Say **again** to repeat the tour.",
    "메시지는 잘 받았지만 모델이 없어 그대로 할 수는 없습니다. **다시**라고 보내면 처음부터 보여 드립니다.",
];
const STEERED: Translations = [
    "\n\nYour message joined this turn without stopping it. With no model, I can't act on it.",
    "\n\n보내신 메시지는 작업을 멈추지 않고 전달되었습니다. 다만 모델이 없어 그대로 할 수는 없습니다.",
];

impl Demo {
    pub(super) async fn answer_steer(&mut self) -> Result<(), Interruption> {
        self.say(&[STEERED]).await
    }

    pub(super) async fn answer(&mut self, prompt: &str) -> Result<(), Interruption> {
        self.in_korean |= prompt.contains(|c| matches!(c, '가'..='힣'));
        if self.has_toured && !prompt.to_lowercase().contains("again") && !prompt.contains("다시") {
            return self.say(&[FOLLOW_UP]).await;
        }
        self.has_toured = !self.plans_only;
        self.stream("agent_thought_chunk", self.pick(THOUGHT)).await?;
        self.say(&[HELLO]).await?;
        self.plan(0);
        if self.plans_only {
            return self.say(&[PLANNED]).await;
        }
        let edited = self.edit().await?;
        self.plan(1);
        let ran = self.run_command().await?;
        self.plan(2);
        self.say(&[EDITED[edited as usize], RAN[ran as usize], NEXT]).await
    }

    async fn edit(&mut self) -> Result<CallOutcome, Interruption> {
        let path = self.cwd.join(FILE);
        let old = fs::read_to_string(&path).ok();
        let kept = old.as_deref().unwrap_or_default();
        let new = kept.to_owned() + &self.pick(LINE).replace('N', &(kept.lines().count() + 1).to_string());
        let call = json!({
            "kind": "edit",
            "title": self.pick(EDIT),
            "locations": [{"path": path}],
            "content": [{"type": "diff", "path": path, "oldText": old, "newText": new}],
        });
        self.act(call, || fs::write(&path, &new).map(|()| None)).await
    }

    async fn run_command(&mut self) -> Result<CallOutcome, Interruption> {
        let mut shell = Command::new(crate::platform::SHELL);
        shell.args(["-c", COMMAND]).current_dir(&self.cwd).stdin(Stdio::null());
        let call = json!({"kind": "execute", "title": COMMAND, "rawInput": {"command": COMMAND}});
        self.act(call, || {
            let ran = shell.output()?;
            let output = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
            if ran.status.success() { Ok(Some(output)) } else { Err(std::io::Error::other(output)) }
        })
        .await
    }

    fn plan(&mut self, steps_done: usize) {
        let entry = |(step, line): (usize, &Translations)| {
            let status = match step {
                _ if step < steps_done => "completed",
                _ if step == steps_done && !self.plans_only => "in_progress",
                _ => "pending",
            };
            json!({"content": self.pick(*line), "priority": "medium", "status": status})
        };
        let entries: Vec<_> = STEPS.iter().enumerate().map(entry).collect();
        self.update(&json!({"sessionUpdate": "plan", "entries": entries}));
    }

    async fn say(&mut self, lines: &[Translations]) -> Result<(), Interruption> {
        let text: String = lines.iter().map(|line| self.pick(*line)).collect();
        self.stream("agent_message_chunk", &text).await
    }

    fn pick(&self, line: Translations) -> &'static str {
        line[usize::from(self.in_korean)]
    }
}
