"""An agent with a small knowledge base, and the calls that use it."""

import sqlite3
from contextlib import closing, contextmanager

from tests.support.script import call

DEPLOY = "# Deploying\n\nMerge to main.\n\n## Rolling back\n\nRun make rollback with the tag.\n"
ROLLBACK = "docs/deploy.md:5-7\n## Rolling back\n\nRun make rollback with the tag."


def base(source="docs", **fields):
    """An entry of `resources`. It is searched by keyword, which needs no model."""
    return {"type": "knowledgeBase", "source": f"file://{source}", "indexType": "fast", **fields}


def write_docs(project):
    project.configure({"knowledge.indexType": "Fast"})
    project.write("docs/deploy.md", DEPLOY)
    project.write("docs/on-call.txt", "Acknowledge a page within five minutes.\n")


def knowledge(command, **arguments):
    return call("knowledge", command=command, **arguments)


def search(query, **arguments):
    return knowledge("search", query=query, **arguments)


def index_files(project):
    return list(project.path("~/.hookline/knowledge").glob("*/*.sqlite"))


@contextmanager
def busy_index(project):
    """Hold the write lock of the only index, as another run would. Yields what releases it."""
    [file] = index_files(project)
    with closing(sqlite3.connect(file, isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield other.rollback
