"""Stands in for an agent's terminal interface, and says what its terminal does to it.

Each line of input is answered with its bytes in hex, except: `size`, `suspend` (as after Ctrl-Z in raw mode), `exit N`,
`die` and `open ID FOLDER`, which tells Claude Code's hook of a new conversation.
With no terminal it prints its arguments and exits with 3.
"""

import json
import os
import signal
import subprocess
import sys
import termios
import tty
from pathlib import Path


def say(text: str) -> None:
    os.write(1, f"<{text}>\r\n".encode())


def read_line() -> bytes:
    line = b""
    while (byte := os.read(0, 1)) != b"\n":
        if not byte:
            signal.pause()
        line += byte
    return line


def hang_up(*_: object) -> None:
    Path(os.environ["HOME"], "hung-up").touch()
    os._exit(129)


def open_conversation(name: str, folder: str) -> None:
    settings = next(arg.removeprefix("--settings=") for arg in sys.argv if arg.startswith("--settings="))
    command = json.loads(Path(settings).read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    event = {"hook_event_name": "SessionStart", "session_id": name, "cwd": folder, "source": "clear"}
    subprocess.run(["/bin/sh", "-c", command], input=json.dumps(event).encode(), check=True)


def main() -> None:
    say(json.dumps(sys.argv[1:], ensure_ascii=False))
    if not os.isatty(0):
        sys.exit(3)
    cooked = termios.tcgetattr(0)
    signal.signal(signal.SIGHUP, hang_up)
    signal.signal(signal.SIGWINCH, lambda *_: say("resized {}x{}".format(*os.get_terminal_size())))
    tty.setraw(0)
    say(f"ready in {Path.cwd().name}")
    while True:
        match (line := read_line()).split():
            case [b"size"]:
                say("{}x{}".format(*os.get_terminal_size()))
            case [b"suspend"]:
                termios.tcsetattr(0, termios.TCSANOW, cooked)
                os.kill(0, signal.SIGTSTP)
                tty.setraw(0)
                say("back")
            case [b"exit", status]:
                sys.exit(int(status))
            case [b"open", name, folder]:
                open_conversation(name.decode(), folder.decode())
            case [b"die"]:
                os.kill(os.getpid(), signal.SIGKILL)
            case _:
                say(line.hex())


if __name__ == "__main__":
    main()
