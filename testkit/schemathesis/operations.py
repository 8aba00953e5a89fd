"""What generated input may do, by operation id. One that is not a GET and is not named here stops the run."""

# Never called, and why.
EXCLUDED = {
    "runs a command of the caller's": ["examine_agent", "examine_command", "create_for_editor", "hand_servers"],
    "adds an agent or an MCP server, which then runs or is dialled": ["add", "add_server", "import_servers"],
    "changes what an agent or an MCP server runs, dials or is given": ["change_agent", "change_server", "set_secret"],
    "removes the agent that the other operations need": ["remove_agent"],
    "sets or sends a shell line that then runs": ["change_project", "start_job"],
    "starts an agent in a folder of the caller's, from deep in its body": ["relayed", "start_comparison"],
    "needs a terminal that listens for the daemon": ["open_terminal", "desk_presence"],
    "names a host that is then sent pushes": ["subscribe"],
    "turns on the LAN or a tunnel": ["turn_on_lan", "set_up_remote"],
    "ends the daemon": ["restart", "shutdown"],
    "never ends": ["stream"],
}

# Called with these fields pinned, so that the only agent is ours, and every session is in the throwaway project.
# Worktrees and undo then stay there too.
PINNED = {
    "create": ["agent", "cwd"],
    "hand_over": ["agent"],
    "fork": ["agent"],
    "own_sessions": ["id"],
    "abilities": ["id"],
    "folders": ["path"],
    "branches": ["path"],
    "agent_options": ["id"],
    "view_file": ["path"],
    "move_session": ["path"],
    "create_token": ["agent", "cwd"],
    "add_site": ["agent", "cwd"],
    "session": ["provider"],
    "stream_turn": ["provider"],
}

# These change only the throwaway home and project. No webhook is set, and the one MCP server is the testkit's.
FREE = """
    accept_tool add_rule answer attach cancel check_server choose claim consent delete edit edit_prompt hand_back knock
    log_in log_out offer_pairing pair presence preview_server prompt release remove_prompt remove_rule remove_server
    remove_worktree reorder revoke rewind stop test_push test_webhook token undo unsubscribe dismiss resume stop_task
    remove_secret secret_changed remove_project ship resolve
    stop_job send_job skip_setup
    send_feedback merge_pull_request close_pull_request
    move_to_worktree set_leash widen_fence
    keep_attempt end_comparison rename_device
""".split()

# The daemon's own token doesn't reach these.
FOR_A_WIDGET = ["widget_info", "session", "stream_turn"]
