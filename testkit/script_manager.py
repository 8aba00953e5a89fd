"""Stands in for `systemctl --user`, `loginctl` and `launchctl`: the first argument says which.

It starts what the unit or the plist says, with that file's environment and nothing of its caller's. What it knows is in
$HOME/manager/: `enabled`, `kill-mode`, `loaded`, `leaving`, `pid`, and two that a test makes, `lingers` and `unreachable`.
"""

import os
import plistlib
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

HOME = Path(os.environ["HOME"])
STATE = HOME / "manager"


def read_unit(file):
    values = [line.split("=", 1) for line in file.read_text("utf-8").splitlines() if re.match(r"\w+=", line)]
    assert not any("%" in value.replace("%%", "") for _, value in values), "a specifier"
    values = [(key, value.replace("%%", "%")) for key, value in values]
    command = dict(values)["ExecStart"]
    assert "$" not in command.replace("$$", ""), "a variable"
    env = dict(shlex.split(value)[0].split("=", 1) for key, value in values if key == "Environment")
    return shlex.split(command.replace("$$", "$")), env, STATE / "journal"


def read_plist(file):
    plist = plistlib.loads(file.read_bytes())
    assert plist["Label"] == file.stem and plist["RunAtLoad"] and plist["KeepAlive"] == {"SuccessfulExit": False}
    return plist["ProgramArguments"], plist["EnvironmentVariables"], plist["StandardErrorPath"]


def pid():
    if not (STATE / "pid").exists():
        return 0
    number = (STATE / "pid").read_text()
    return int(number) if process_state(number) not in ("", "Z") else 0


def process_state(number):
    """The letter for its state, or "" if it is gone. A small Linux has no `ps`, and macOS has no /proc."""
    if sys.platform != "linux":
        return subprocess.run(["/bin/ps", "-o", "stat=", "-p", number], capture_output=True, text=True).stdout.strip()[:1]
    try:
        return Path(f"/proc/{number}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return ""


def start(command, env, log):
    if pid() or not os.path.exists(command[-3]):
        return
    with open(log, "ab") as output:
        options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "start_new_session": True}
        service = subprocess.Popen(command, env={"HOME": str(HOME), **env}, cwd="/", **options)
    (STATE / "pid").write_text(str(service.pid))


def stop():
    if running := pid():
        os.kill(running, signal.SIGTERM)
    while pid():
        time.sleep(0.02)


def recall(name):
    if not (STATE / name).exists():
        sys.exit("No such service")
    return Path((STATE / name).read_text("utf-8"))


def reload():
    (STATE / "kill-mode").write_text(re.findall(r"^KillMode=(.*)", recall("enabled").read_text("utf-8"), re.M)[-1])


def go_on_unloading():
    """After `bootout`, launchd keeps the label for a while: here, for two more commands and until the service has ended."""
    leaving = STATE / "leaving"
    if not leaving.exists():
        return
    leaving.write_text(leaving.read_text() + ".")
    if len(leaving.read_text()) > 2 and not pid():
        leaving.unlink()
        (STATE / "loaded").unlink()


def main():
    STATE.mkdir(exist_ok=True)
    if (STATE / "unreachable").exists():
        sys.exit("Failed to connect to bus: No medium found")
    go_on_unloading()
    match sys.argv[1:]:
        case ["loginctl", "show-user", "--property=Linger", "--value", _]:
            print("yes" if (STATE / "lingers").exists() else "no")
        case ["systemctl", "--user", "enable", file]:
            (STATE / "enabled").write_text(file, "utf-8")
            reload()
        case ["systemctl", "--user", "daemon-reload"]:
            reload()
        case ["systemctl", "--user", "show", "--property=KillMode", "--value", _]:
            print(recall("kill-mode"))
        case ["systemctl", "--user", "start", name] if name == recall("enabled").name:
            start(*read_unit(recall("enabled")))
        case ["systemctl", "--user", "show", "--property=MainPID", "--value", _]:
            print(pid())
        case ["systemctl", "--user", "disable", "--now", _]:
            (STATE / "enabled").unlink()
            stop()
        case ["launchctl", "bootstrap", _, file] if not (STATE / "loaded").exists():
            (STATE / "loaded").write_text(file, "utf-8")
            start(*read_plist(Path(file)))
        case ["launchctl", "kickstart", _] if not (STATE / "leaving").exists():
            start(*read_plist(recall("loaded")))
        case ["launchctl", "print", target] if target == f"gui/{os.getuid()}":
            pass
        case ["launchctl", "print", target] if target == f"gui/{os.getuid()}/{recall('loaded').stem}":
            print(f"\tstate = running\n\tpid = {pid()}" if pid() else "\tstate = not running")
        case ["launchctl", "bootout", _]:
            (STATE / "leaving").write_text("")
            if running := pid():
                os.kill(running, signal.SIGTERM)
        case ["systemctl", "--user", "reset-failed", _] | ["launchctl", "enable", _]:
            pass
        case other:
            sys.exit(f"Unknown command: {other}")


main()
