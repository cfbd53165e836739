import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.output import MASK
from arena.rendering import limits, render
from arena.rendering.code import LANGUAGES
from arena.rendering.limits import Deadline, TooCostlyError
from arena.rendering.markdown import to_html

MASKED = '<span class="masked">name hidden</span>'


def text_of(html):
    return unescape(re.sub(r"<[^>]*>", "", html)).strip()


def test_prose():
    assert render("# A\n##### B\none\n~~two~~") == "<h3>A</h3>\n<h6>B</h6>\n<p>one<br>\n<s>two</s></p>\n"


def test_a_code_block():
    assert render("```python\nif a < 1: b\n```") == (
        '<div class="code"><div class="code-head"><span>python</span>'
        '<button type="button" data-copy-code="">Copy</button></div><pre tabindex="0"><code>'
        '<span class="k">if</span> a &lt; <span class="m">1</span>: b</code></pre></div>\n'
    )


@pytest.mark.parametrize("language", [*sorted(LANGUAGES), "unknown"])
def test_code_keeps_its_text_and_its_masks(language):
    code = f'\n\tx = "<b>{MASK}" # &amp;\n\n$ import {MASK}  '
    html = render(f"```{language}\n{code}\n```")
    assert html.count(MASKED) == 2
    body = re.search("<code>(.*)</code>", html, re.DOTALL)[1].replace(MASKED, MASK)
    assert unescape(re.sub("<[^>]*>", "", body)) == code


@pytest.mark.parametrize(
    "text", ["I am {}.", "`{}`", "$x_{}$", "```{}\n```", '[{0}](<http://a.b/{0}> "{0}")']
)
def test_a_mask_is_shown_wherever_it_stands(text):
    assert render(text.format(MASK)).count(MASKED) == 1


@pytest.mark.parametrize(
    "text",
    [
        *(
            "$x$",
            "$5$",
            "$2x + 1$",
            "$ax + by$",
            "$ x^2 $",
            "the $n$th",
            "$x^+$",
            r"\(a_1 * b_1\)",
            "设$x$为",
        ),
        *("- $x$", "| a |\n|-|\n| $x$ |", r"$\$5 + x$", "$5 buys $x$"),
    ],
)
def test_inline_maths(text):
    assert render(text).count("<math>") == 1


@pytest.mark.parametrize(
    "text",
    [
        *(
            "$$x$$",
            r"\[x^2\]",
            r"\[ x \]",
            "So\n$$\na\n=\nb\n- c\n$$\nholds",
            "So: $$\nx\n$$",
            r"$$x \tag{1}$$",
        ),
        *("1. So\n   \\[\n   a\n   + b\n   \\]", "> $$\n> x\n> $$", "| a |\n|-|\n| $$x$$ |"),
        "$$\\begin{align}a&=b\\\\[2pt]c&=d\\end{align}$$",
    ],
)
def test_display_maths(text):
    html = render(text)
    assert html.count('<div class="scroll" tabindex="0"><math display="block">') == 1
    assert "<p></p>" not in html


@pytest.mark.parametrize(
    "text",
    [
        *(
            "$5 and $10",
            "$5-$10",
            "$5/$15",
            "$HOME/$USER",
            "$5, or 5$",
            "${A}/${B}",
            "5$ or 6$",
            "US$5, US$6",
        ),
        *(
            "5 $ = 4 $",
            "$$ or $$$",
            "$PATH:$HOME",
            "$2 = $<<2=2>>2",
            "<script>alert(1)</script>",
            "<img src=x>",
        ),
        *("[a](javascript:alert(1))", "[a](/api/x)", "![a](data:image/png;base64,AA)", "[a](//b.c)"),
    ],
)
def test_stays_text(text):
    html = render(text)
    assert re.findall(r"<\w+", html) == ["<p"]
    assert text_of(html) == text


def test_escaped_brackets_are_not_maths():
    assert (
        render(r"See \[1\], \[2-4\] and \[citation needed\].")
        == "<p>See [1], [2-4] and [citation needed].</p>\n"
    )


@pytest.mark.parametrize(
    "latex",
    [
        r"\nosuch{<b>}",
        "x^{" * 900 + "x" + "}" * 900,
        r"\sqrt" * 700 + " x",
        r"\def\a{\sqrt{\a}}\a",
        r"\color{red}+" * 300,
        r"\sqrt[+" * 500,
    ],
    ids=["unknown", "groups", "arguments", "macro", "colours", "options"],
)
def test_a_formula_that_fails_shows_its_source(latex):
    assert text_of(render(rf"\({latex}\)")) == rf"\({latex}\)"


def test_links_open_elsewhere_and_images_are_links():
    html = render("![cat](https://a.b/c.png) [![dog](https://a.b/d.png)](mailto:a@b.c)")
    assert re.findall('href="(.*?)"', html) == ["https://a.b/c.png", "mailto:a@b.c"]
    assert html.count('rel="noopener noreferrer nofollow"') == html.count('target="_blank"') == 2
    assert text_of(html) == "Image: cat Image: dog"


def test_a_formula_brings_no_ids_or_links_into_the_page():
    html = render(r"$$\begin{alignat}{1}a&=b\label{x}\end{alignat}$$ $\eqref{x}$")
    assert "<math" in html
    assert not re.search(" (id|href)=", html)


PAST_A_LIMIT = {
    "size": "<b> " * 250_000,
    "quotes": ">" * 500 + " <b>",
    "lists": "- " * 500 + "<b>",
    "emphasis": "*a " * 500 + "<b>" + " a*" * 500,
    "table": "|a" * 200 + "\n" + "|-" * 200 + "\n" + "b\n" * 300 + "<b>",
    "references": f"[a]: http://a.b/{'c' * 5000}\n\n" + "[a] " * 500,
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_the_whole_text_is_shown_plain(name):
    html = render(PAST_A_LIMIT[name])
    assert re.findall("<[^>]*>", html) == ['<div class="plain">', "</div>"]
    assert text_of(html) == PAST_A_LIMIT[name].strip()


def test_code_past_a_limit_has_no_colours():
    assert 'class="k"' not in render(f"```python\nif {'a' * limits.MAX_CODE_LINE_CHARACTERS}: b\n```")


def test_rendering_stops_at_its_deadline():
    with pytest.raises(TooCostlyError):
        to_html("*a* " * 50_000, Deadline(1e-6))


def test_threads_get_the_same_html():
    texts = [f"$x^{n}$\n\n```yaml\na: [{n}]\n```" for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(render, texts)) == list(map(render, texts))


@given(
    st.lists(
        st.sampled_from([*'<>[]()!$`"\n\\\ud800\0', "script", " id=a", "img", "http://a", r"\text{", "}"])
    )
)
def test_any_text_gives_only_harmless_html(pieces):
    html = render("".join(pieces))
    html.encode()
    assert not re.search(r"<(script|img)|<\w+ id=", html)
