import random

import pytest


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We deployed it twice.", "how to deploy"),
        ("def getUserName(): pass", "user"),
        ("def getUserName(): pass", "getusername"),
        ("Get the user's name.", "getUserName"),
        ("class HTTPServer: pass", "server"),
        ("parseURLs(text)", "urls"),
        ("base64Encode(text)", "encode"),
        ("größeÄndern()", "größe"),
        ("MAX_RETRY_COUNT = 3", "retry"),
        ("Le café est prêt.", "CAFE"),
        ("Le cafe\u0301 est prêt.", "café"),
        ("Настройка сервера", "настройка"),
        ("The con\ufb01g file", "config"),
        ("東京でデータベースを設定します。", "データベース"),
        ("東京でデータベースを設定します。", "ﾃﾞｰﾀﾍﾞｰｽの設定方法は"),
        ("これはRedisの設定です", "redis"),
        ("我的猫很可爱", "猫"),
        ("데이터베이스를 설정합니다", "데이터베이스"),
        ("การตั้งค่าฐานข้อมูลใหม่", "ฐานข้อมูล"),
        ("यह किताब नई है", "किताब"),
        ("To be, or not to be", "to be"),
        ("Use NEAR and NOT in a query.", "NEAR("),
        ("Set knowledge.maxFiles to 10.", 'body:"knowledge.maxFiles*'),
    ],
)
def test_a_query_finds_the_text_and_not_an_unrelated_one(base, text, query):
    base.write({"1.txt": text, "2.txt": "Plums ripen. 天気がいい。你好 안녕 สวัสดี कातिब"})
    assert base.found(query) == {"1.txt"}
    assert base.search(query)[0].text == text


def test_stop_words_find_nothing_beside_other_words(base):
    base.write({"1.txt": "How is the weather?", "2.txt": "Tokens expire."})
    assert base.found("how is the token renewed") == {"2.txt"}


def test_any_query_is_safe_and_still_finds_its_word(base):
    base.write({"1.txt": "quince"})
    base.update()
    chance = random.Random(1)
    syntax = [*"\"'*^:(){}+-,;\\%\0\n \u0301\ud800\ufe0fー", "AND", "OR", "NOT", "NEAR", "body"]
    for _ in range(300):
        noise = "".join(
            chance.choice(syntax) if chance.random() < 0.7 else chr(chance.randrange(0x20000))
            for _ in range(chance.randrange(12))
        )
        assert base.names(noise) == []
        assert base.names(f"{noise} quince {noise}") == ["1.txt"]
    assert base.names("quince " + " ".join(f"w{n}" for n in range(20_000))) == ["1.txt"]
    assert base.names("aB" * 20_000 + " " + "A" * 40_000 + "b") == []
