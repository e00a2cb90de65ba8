from hookline.core.text import columns


def test_a_wide_character_takes_two_columns():
    assert columns([("日本.py", "+1"), ("abc.py", "+2")]) == "日本.py  +1\nabc.py   +2"
