"""A scripted model for several agents at once, each known by a word in its first prompt."""

import json

from tests.support.script import call


def ask(name, prompt):
    return call("invoke_sub_agent", name=name, prompt=prompt)


class Team:
    def __init__(self, model, **scripts):
        self.scripts = {word: iter(steps) for word, steps in scripts.items()}
        self.requests = {word: [] for word in scripts}
        model.script(*[self] * 500)

    def __call__(self, request):
        word = next((word for word in self.scripts if word in request.prompts[0]), None)
        if word is None:
            return "Done."
        self.requests[word].append(request)
        step = next(self.scripts[word], f"{word} is done.")
        return step(request) if callable(step) else step

    def results(self, word):
        return self.requests[word][-1].results


def logs(project):
    """The records of each session, the user's own first."""
    paths = project.path("~/.hookline/sessions").glob("*.jsonl")
    sessions = [list(map(json.loads, path.read_text().splitlines())) for path in paths]
    return sorted(sessions, key=lambda records: "parent" in records[0])
