"""What is sent to a server and believed of it, with the habits that real servers have."""

import pytest

from hookline.tools.lsp import diagnostics
from hookline.tools.lsp.protocol import ServerError
from tests.support.language_servers import TY, error_rows, quirky, with_servers
from tests.support.project import until


@pytest.mark.parametrize(
    "quirks", ["pull", "noisy", "old-first", "empty-first", "no-version only-news empty-first"]
)
def test_an_answer_is_about_the_present_text(project, quirks):
    async def scenario(servers):
        for text, rows in [("BAD", [1]), ("fine", []), ("still fine", []), ("ü\nBAD", [2])]:
            assert await error_rows(servers, project.write("a b%20é.txt", text)) == rows

    with_servers(project, [quirky(*quirks.split())], scenario)


@pytest.mark.parametrize("quirks", ["old-first", "no-version"])
@pytest.mark.parametrize("earlier", ["BAD", "fine"])
def test_no_answer_is_neither_clean_nor_the_old_one(project, quirks, earlier):
    async def scenario(servers):
        await error_rows(servers, project.write("a.txt", earlier))
        for _ in range(2):
            with pytest.raises(ServerError, match="gave no answer"):
                await error_rows(servers, project.write("a.txt", "SILENCE"), seconds=0.3)

    with_servers(project, [quirky(quirks)], scenario)


async def report(servers, path):
    return await servers.for_file(path).request("test/report", path, {})


def test_a_look_up_does_not_wait_for_diagnostics_that_never_come(project, monkeypatch):
    monkeypatch.setattr(diagnostics, "_FIRST_SIGN_SECONDS", 0.05)

    async def scenario(servers):
        assert (await report(servers, project.write("a.txt", "SILENCE")))["received"]

    with_servers(project, [quirky(request_timeout_secs=3600)], scenario)


def test_a_refusal_is_one_line_without_the_stack_trace(project):
    path = project.write("a.txt")

    async def scenario(servers):
        with pytest.raises(ServerError) as refusal:
            await servers.for_file(path).request("test/throw", path, {})
        assert str(refusal.value) == "quirky refused test/throw: Server Error No Project."

    with_servers(project, [quirky("pull")], scenario)


def test_a_file_that_is_refused_does_not_keep_the_others_unchecked(project):
    refused, other = project.write("a.txt", "REFUSE"), project.write("b.txt", "fine")

    async def scenario(servers):
        check = servers.for_file(other).diagnostics
        assert await check([refused, other]) == {other: []}
        with pytest.raises(ServerError, match="no project"):
            await check([refused])

    with_servers(project, [quirky("pull")], scenario)


def test_each_request_of_a_server_gets_a_reply(project):
    path = project.write("a.txt")

    async def scenario(servers):
        await error_rows(servers, path)
        told = await report(servers, path)
        assert told["answers"] == {
            "workspace/configuration": ["strict", None],
            "client/registerCapability": None,
            "client/unregisterCapability": None,
            "workspace/diagnostic/refresh": None,
            "workspace/applyEdit": {"applied": False},
            "unheard/of": -32601,
        }
        hello = told["received"][0]["params"]
        assert hello["clientInfo"]["name"] == "hookline"
        assert hello["capabilities"]["general"]["positionEncodings"] == ["utf-16"]

    options = {"lint": {"level": "strict"}}
    with_servers(project, [quirky("curious", initialization_options=options)], scenario)


def test_every_change_since_the_start_is_reported_and_an_edit_is_saved(project):
    path, old, other = (project.write(f"{name}.txt") for name in ("a", "old", "other"))
    project.write(".git/HEAD")
    project.write(".gitignore", "pids")

    async def scenario(servers):
        server = servers.for_file(path)
        server.start()
        await until(lambda: server.is_ready)
        old.rename(new := project.path("new.txt"))
        other.write_text("changed")
        *_, files, _, _ = (await report(servers, path))["received"]
        events = {each["uri"]: each["type"] for each in files["params"]["changes"]}
        assert events == {new.as_uri(): 1, other.as_uri(): 2, old.as_uri(): 3}
        path.write_text("edited")
        *_, change, save, _ = (await report(servers, path))["received"]
        assert change["params"]["contentChanges"] == [{"text": "edited"}]
        assert save["method"] == "textDocument/didSave"

    with_servers(project, [quirky("pull")], scenario)


def test_a_file_that_is_gone_or_binary_is_left_out(project):
    library, program = project.write("cart.py"), project.write("shop.py", "import cart\n")
    binary = project.write("blob.py", b"\0\xff\0")

    async def scenario(servers):
        check = servers.for_file(program).diagnostics
        assert await check([library, program, binary]) == {library: [], program: []}
        library.unlink()
        assert list(await check([library, program])) == [program]
        assert await error_rows(servers, program) == [1]

    with_servers(project, [TY], scenario)


def test_few_files_stay_open_and_the_others_are_still_followed(project):
    paths = [project.write(f"m{number}.py", "size = 1\n") for number in range(40)]
    program = project.write("shop.py", "from m0 import size\n")

    async def scenario(servers):
        assert len(await servers.for_file(program).diagnostics(paths)) == 40
        assert await error_rows(servers, program) == []
        paths[0].write_text("")
        assert await error_rows(servers, program) == [1]

    with_servers(project, [TY], scenario)
