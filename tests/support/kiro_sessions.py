"""Writes conversations in the forms and places in which Kiro's three engines store them."""

import json
import sqlite3
from contextlib import closing

DATABASE = "~/.local/share/kiro-cli/data.sqlite3"
SIGN_IN = "a-made-up-sign-in-token"


def classic(id, *requests, **fields):
    history = [{"user": {"content": user}, "assistant": reply} for user, reply in requests]
    return {"conversation_id": id, "history": history, **fields}


def classic_exchange(prompt, answer="Seen."):
    return {"Prompt": {"prompt": prompt}}, {"Response": {"content": answer}}


def v2_row(kind, *blocks):
    content = [{"kind": "text", "data": b} if isinstance(b, str) else b for b in blocks]
    return {"version": "v1", "kind": kind, "data": {"content": content}}


def v2_exchange(prompt, answer="Seen."):
    return v2_row("Prompt", prompt), v2_row("AssistantMessage", "", answer)


def v2_call(id, name, **arguments):
    return {"kind": "toolUse", "data": {"toolUseId": id, "name": name, "input": arguments}}


def v2_result(id, value):
    data = {"toolUseId": id, "status": "success", "content": [{"kind": "json", "data": value}]}
    return {"kind": "toolResult", "data": data}


def v3_row(id, type, **payload):
    return {"id": id, "timestamp": "2026-01-01T00:00:00Z", "payload": {"type": type, **payload}}


def v3_exchange(prompt, answer="Seen."):
    reply = v3_row(f"{prompt}-say", "assistant", operationType="Say", content=answer)
    return v3_row(prompt, "user", content=prompt), reply


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def store_v2(project, id, rows, **about):
    base = f"~/.kiro/sessions/cli/{id}"
    about = {"cwd": str(project.root), "session_created_reason": "subagent", **about}
    project.write(f"{base}.json", {"session_id": id, "title": None, **about})
    return project.write(f"{base}.jsonl", as_lines(rows))


def store_v3(project, id, rows, **about):
    folder = f"~/.kiro/sessions/0123456789abcdef/sess_{id}"
    project.write(f"{folder}/session.json", {"workspacePaths": [str(project.root)], **about})
    return project.write(f"{folder}/messages.jsonl", as_lines(rows))


def open_database(project):
    """Create the database, with both tables of conversations and a sign-in."""
    database = sqlite3.connect(project.write(DATABASE), isolation_level=None)
    database.executescript(f"""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = OFF;
        CREATE TABLE auth_kv (key, value);
        INSERT INTO auth_kv VALUES ('token', '{SIGN_IN}');
        CREATE TABLE conversations (key PRIMARY KEY, value);
        CREATE TABLE conversations_v2 (key, conversation_id, value, created_at, updated_at);
    """)
    return database


def insert(database, folder, saved, milliseconds=1_700_000_000_000):
    row = str(folder), saved["conversation_id"], json.dumps(saved), milliseconds
    database.execute("INSERT INTO conversations_v2 VALUES (?, ?, ?, 0, ?)", row)


def store_classic(project, *conversations):
    with closing(open_database(project)) as database:
        for saved in conversations:
            insert(database, project.root, saved)
