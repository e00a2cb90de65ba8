from tests.support.emulator import ENTER
from tests.support.kiro_sessions import store_v2, store_v3, v2_exchange, v3_exchange
from tests.support.project import wait_until


def test_the_picker_opens_a_session_of_kiros_and_shows_what_was_said(project, model, terminal):
    store_v2(project, "2222aaaa-0", v2_exchange("other"), title="a\x1b[2Jb " + "long " * 30)
    store_v3(project, "3333bbbb-0", v3_exchange("請求書を直す", "直しました"))
    model.script("Going on.")
    screen = terminal("chat", "--resume-picker")
    screen.wait_for(r"\(Kiro\) 請求書を直す")
    assert "\x1b[2Jb" not in screen.raw
    screen.send("請求")
    screen.wait_for("1 of 2")
    screen.send(ENTER)
    screen.wait_for("直しました.*Resumed 3333bbbb-0")
    screen.say("more")
    screen.wait_for("Going on")
    assert model.last.prompts == ["請求書を直す", "more"]


def test_a_choice_is_echoed_on_one_row_and_the_pager_has_the_copy(project, terminal):
    store_v3(project, "3333bbbb-0", v3_exchange("請求書" * 20, "直しました"))
    screen = terminal("chat", "--resume-picker", PAGER="cat > part; mv part paged")
    screen.wait_for(r"\(Kiro\) 請求書")
    screen.send(ENTER)
    screen.wait_for(r"→ [^\n]*…\n.*Resumed")
    screen.idle()
    screen.send("\x14")
    wait_until(project.path("paged").exists)
    assert "直しました" in project.read("paged")
