"""The table of what other agents call our tools and their arguments.

It covers Claude Code, Codex, Gemini CLI, opencode, pi, Cline, Kiro 2.x and Amazon Q. Names are
compared without letter case or underscores, so `file_path` also stands for `filePath`.
"""

from msgspec import Struct


class Synonyms(Struct, frozen=True):
    """The other words for one built-in tool. Each string is a list, separated by spaces."""

    names: str
    arguments: dict[str, str] = {}
    """For each of our arguments, the others that mean the same."""
    ignored: str = ""
    """Arguments that only comment, shape the output, or ask for what the rules decide."""
    advice: dict[str, str] = {}
    """For each argument that has no certain meaning here, what to send instead."""
    converted: str = ""
    """Arguments that differ from ours in unit or shape, as `conversions.py` spells them."""


_FILE = "file_path absolute_path target_file filename file"
_FOLDER = "dir_path directory dir absolute_path target_directory file_path"
_IGNORE_FILES = "respect_git_ignore respect_gemini_ignore file_filtering_options"
_TEXT = {"path": _FILE, "text": "content contents file_text new_str"}
_INSERT = {"insert_line": "To insert at a line, call str_replace with that line as oldStr."}

IGNORED_EVERYWHERE = "task_progress"

SYNONYMS = {
    "read_file": Synonyms(
        "read view fs_read",
        {"path": _FILE},
        converted="start_line end_line view_range image_paths",
    ),
    "list_directory": Synonyms(
        "ls list list_dir list_files", {"path": _FOLDER}, f"ignore limit {_IGNORE_FILES}"
    ),
    "file_search": Synonyms(
        "glob find find_files",
        {"query": "pattern glob glob_pattern", "path": _FOLDER},
        f"limit case_sensitive {_IGNORE_FILES}",
    ),
    "grep_search": Synonyms(
        "grep grep_files search_files search_file_content",
        {
            "query": "pattern regex",
            "path": _FOLDER,
            "includePattern": "include glob file_pattern",
            "excludePattern": "exclude",
            "context": "-C context_lines",
        },
        "-n output_mode head_limit limit offset",
        {
            "type": "Give the kind of file as includePattern, such as *.py.",
            "multiline": "The query is matched within one line.",
        },
        converted="ignore_case case_insensitive fixed_strings",
    ),
    "fs_write": Synonyms("write write_file write_to_file create_file", _TEXT, advice=_INSERT),
    "fs_append": Synonyms("append_file", _TEXT, advice=_INSERT),
    "str_replace": Synonyms(
        "edit multi_edit replace replace_in_file str_replace_editor str_replace_based_edit_tool",
        {
            "path": _FILE,
            "oldStr": "old_string old_text",
            "newStr": "new_string new_text",
            "replace_all": "allow_multiple",
        },
        "instruction",
        {"expected_replacements": "To replace every match, set replace_all.", **_INSERT},
        converted="expected_replacements",
    ),
    "delete_file": Synonyms("remove_file", {"path": _FILE}),
    "apply_patch": Synonyms("patch", {"patch": "input patch_text diff content command"}),
    "execute_bash": Synonyms(
        "bash shell shell_command local_shell exec_command container.exec run_shell_command "
        "execute_command execute_cmd run_command",
        {
            "command": "cmd",
            "cwd": "workdir working_dir working_directory dir_path directory",
            "run_in_background": "is_background background",
            "unsandboxed": "dangerously_disable_sandbox with_escalated_permissions "
            "sandbox_permissions",
        },
        "requires_approval justification additional_permissions prefix_rule login yield_time_ms "
        "max_output_tokens",
        converted="timeout_ms",
    ),
    "shell_job": Synonyms(
        "bash_output kill_shell kill_bash write_stdin task_output task_stop",
        {"id": "bash_id shell_id session_id job_id task_id", "input": "chars"},
        "max_output_tokens",
        converted="timeout_ms yield_time_ms",
    ),
    "code": Synonyms("", {"path": "file_path", "row": "line", "column": "col character"}, "limit"),
    "todo_list": Synonyms("todo_write write_todos update_plan", {"tasks": "todos plan"}),
    "invoke_sub_agent": Synonyms("task agent", {"name": "subagent_type agent_name"}),
    "disclose_context": Synonyms("skill activate_skill", {"name": "skill"}),
    "web_fetch": Synonyms(
        "fetch",
        ignored="format timeout mode",
        advice={"prompt": "Give the address alone, as url."},
    ),
    "remote_web_search": Synonyms("web_search google_web_search"),
}

OPERATIONS = {
    "create": "fs_write",
    "append": "fs_append",
    "insert": "fs_append",
    "strreplace": "str_replace",
    "view": "read_file",
    "line": "read_file",
    "image": "read_file",
    "directory": "list_directory",
    "search": "grep_search",
}
"""Our tool for each `command` or `mode` of the file tools that do several jobs."""


def folded(name: str) -> str:
    """Return a name in the form in which it is compared. A flag such as `-C` keeps its case."""
    return name if name.startswith("-") else name.replace("_", "").lower()


TOOL_IDS = {
    folded(name): id for id, synonyms in SYNONYMS.items() for name in (id, *synonyms.names.split())
}
