import pytest

from hookline.tools.code.files import LANGUAGES, in_language, language_of
from hookline.tools.code.syntax import Source

# Each sample has one call of `old`, and is followed by the symbols that it declares.
SAMPLES = {
    "a.sh": ("function one { :; }\ntotal() {\n  old 1\n}\n", "function one, function total"),
    "a.c": (
        "#define MAX 3\nstruct Cart { int n; };\ntypedef struct { int a; } Item;\n"
        "typedef int (*Visit)(int);\nint (*pointer)(int);\nint count;\nint declared(void);\n"
        "static char **names(struct Cart *cart) { old(1); }\n",
        "macro MAX, struct Cart, type Item, type Visit, function declared, function names",
    ),
    "a.hpp": (
        "namespace shop {\nclass Later;\nclass Cart { int n; ~Cart(); int& total(); };\n"
        "int& Cart::total() { Lock lock(mutex); return old(1); }\n"
        "template <class T> T same(T t) { return t; }\nusing Count = int;\n}\n",
        "namespace shop, class shop.Cart, function shop.Cart.~Cart, function shop.Cart.total, "
        "function shop.Cart::total, function shop.same, type shop.Count",
    ),
    "a.cs": (
        "record Item(int N);\n"
        "class Cart { Cart() {} int Size { get; } void Total() { old(1); } }\n",
        "record Item, class Cart, constructor Cart.Cart, property Cart.Size, method Cart.Total",
    ),
    "a.ex": (
        "defmodule Shop.Cart do\n  def total(n) when n > 1 do\n    old(1)\n  end\n"
        "  defp zero, do: 0\n  defmacro a + b, do: a\nend\n",
        "module Shop.Cart, function Shop.Cart.total, function Shop.Cart.zero, macro Shop.Cart.+",
    ),
    "a.kt": (
        "interface Priced\nenum class Size { S }\nobject Shop\nfun String.twice() = 2\n"
        "class Cart {\n  fun total() { old(1) }\n}\n",
        "interface Priced, enum Size, object Shop, function twice, class Cart, function Cart.total",
    ),
    "a.lua": (
        "local Cart = { size = 1, new = function() end }\nCart.add = function() end\n"
        "function Cart:total() old(1) end\n",
        "function new, function Cart.add, function Cart:total",
    ),
    "a.php": (
        "<h1>é</h1><?php\ntrait Priced {}\nfunction make() {}\n"
        "class Cart {\n  function total() { $sum = old(1); }\n}\n",
        "trait Priced, function make, class Cart, method Cart.total",
    ),
    "a.rb": (
        "module Shop\n  class Cart < Base\n    def self.make; end\n"
        "    def total\n      old(1)\n    end\n  end\nend\n",
        "module Shop, class Shop.Cart, method Shop.Cart.make, method Shop.Cart.total",
    ),
    "a.scala": (
        "trait Priced { def price: Int }\nobject Cart {\n  def total() = old(1)\n}\n",
        "trait Priced, function Priced.price, object Cart, function Cart.total",
    ),
    "a.swift": (
        "protocol Priced { func price() }\nenum Size { case s }\nextension Size {}\n"
        "struct Cart {\n  init() {}\n  func total() { old(1) }\n}\n",
        "protocol Priced, function Priced.price, enum Size, extension Size, struct Cart, "
        "constructor Cart.init, function Cart.total",
    ),
    "a.tsx": ("const size = 1;\nconst Cart = () => <b>{old(1)}</b>;\n", "function Cart"),
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", SAMPLES)
def test_the_symbols_and_a_rewrite(name, line_end):
    text, expected = SAMPLES[name]
    source = Source(text.replace("\n", line_end), language_of(name))
    symbols = [f"{one.kind} {'.'.join((*one.within, one.name))}" for one in source.symbols()]
    assert ", ".join(symbols) == expected
    for pattern in ("old $A", "old $$$A") if name == "a.sh" else ("old($A)", "old($$$A)"):
        rewritten = source.rewritten(source.matches(pattern), pattern, "new" + pattern[3:])
        assert rewritten == (source.text.replace("old", "new"), 1)


@pytest.mark.parametrize("language", sorted(set(LANGUAGES.values())))
def test_any_text_can_be_read_as_any_language(language):
    for text, _ in SAMPLES.values():
        for cut in (text, text[: len(text) // 2]):
            for symbol in Source(cut, language).symbols():
                assert 1 <= symbol.first_line <= symbol.last_line <= cut.count("\n") + 1


def test_a_macro_ends_on_its_own_line():
    [macro] = Source("#define MAX 3\n\n", "c").symbols()
    assert (macro.first_line, macro.last_line) == (1, 1)


@pytest.mark.parametrize(
    ("language", "text", "pattern", "found"),
    [
        ("c", "int f() { g(1); return g(2) + h(3); }", "g($A) + h($B)", "g(2) + h(3)"),
        ("c", "int f() { return sizeof(x); }", "sizeof($A)", "sizeof(x)"),
        ("c", "int f() { free(x); }", "free($A);", "free(x);"),
        ("go", "func f() { g(1); x := g(2) + h(3) }", "g($A) + h($B)", "g(2) + h(3)"),
        ("go", "func f() { a.g(1); a.g(2).h(3) }", "a.g($A).h($B)", "a.g(2).h(3)"),
    ],
)
def test_a_pattern_that_only_starts_like_a_call_is_matched_whole(language, text, pattern, found):
    assert [node.text() for node in Source(text, language).matches(pattern)] == [found]


@pytest.mark.parametrize(
    ("given", "kept"),
    [("C", "a.c a.h"), ("c++", "a.h a.cc"), ("C#", "a.cs"), ("shell", "a.sh"), ("kt", "a.kts")],
)
def test_a_language_is_chosen_by_any_of_its_usual_names(given, kept):
    assert in_language(["a.c", "a.h", "a.cc", "a.cs", "a.sh", "a.kts"], given) == kept.split()
