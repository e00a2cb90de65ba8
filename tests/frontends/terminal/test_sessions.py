def test_a_command_that_only_kiro_has_is_never_suggested(model, terminal):
    model.script("Taken as a prompt.")
    screen = terminal()
    screen.say("/confg")
    screen.wait_for("Taken as a prompt")
    screen.say("/hlep")
    screen.wait_for("Did you mean /help")
    assert "/config" not in screen.text
