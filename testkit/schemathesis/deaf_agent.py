"""script_agent.py, deaf to its prompts: one with a script in it could run a command. It follows only `--script FILE`."""
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import script_agent

run = script_agent.Turn.run
script_agent.Turn.run = lambda turn, id, _prompt: run(turn, id, [])
script_agent.main()
