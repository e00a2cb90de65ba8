from hookline.core.secrets import MASK, Secrets
from tests.support.project import KEY


def test_a_key_leaves_the_environment_under_any_name():
    environ = {"KEY": f"{KEY}\n", "COPY": KEY, "HEADER": f"Bearer {KEY}", "OTHER": "kept"}
    assert Secrets(environ, ["KEY", "UNSET"]).child_environ == {"OTHER": "kept"}


def test_a_placeholder_is_not_masked_in_ordinary_text():
    secrets = Secrets({"KEY": "ollama", "MODEL": "ollama"}, ["KEY"])
    assert secrets.mask("ollama serve") == "ollama serve"
    assert secrets.child_environ == {"MODEL": "ollama"}


def test_a_key_that_contains_another_is_masked_whole():
    secrets = Secrets({"A": KEY, "B": f"{KEY}-more"}, "AB")
    assert secrets.mask(f"{KEY}-more {KEY}") == f"{MASK} {MASK}"
