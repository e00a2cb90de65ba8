def test_a_command_that_only_kiro_has_is_never_suggested(model, terminal):
    screen = terminal()
    screen.say("/confg")
    screen.idle()
    screen.say("/hlep")
    screen.wait_for("Did you mean /help")
    assert "/config" not in screen.text
