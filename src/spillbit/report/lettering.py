"""Users' names in pictures: shortened to fit, and drawn in a font that has their letters."""

from contextlib import suppress
from functools import cache

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text


def shortened(name: object, most: int = 20) -> str:
    """The name in at most `most` letters. The middle goes, since like names often differ only at the end."""
    text, tail = str(name), most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


@cache
def _fallback_family(letter: str) -> str | None:
    """An installed font that has the letter, if the default one lacks it."""
    if get_font(findfont(FontProperties())).get_char_index(ord(letter)):
        return None
    for font in sorted(fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        # Matplotlib's Last Resort font has a placeholder for every letter.
        if font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort"):
            with suppress(OSError, RuntimeError):  # It was removed, or FreeType cannot read it.
                if get_font(font.fname).get_char_index(ord(letter)):
                    return font.name
    return None


def add_fallback_fonts(figure: Figure) -> None:
    """Matplotlib's default font has no Chinese or Japanese, among others, and it does not look for one that has."""
    for text in figure.findobj(Text):
        families = {_fallback_family(letter) for letter in text.get_text() if not letter.isascii()}
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *sorted(filter(None, families))])))
