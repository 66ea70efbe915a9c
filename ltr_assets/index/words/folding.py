"""Brings the many spellings of a text to one: without markup, case, accents or invisible characters."""

import html
import re
import unicodedata

import regex
from anyascii import anyascii

# A tag name alone in brackets proves nothing: `vector<int>` and `<Enter>` are text.
_SURELY_HTML = re.compile(r"</[a-z]\w*\s*>|<[a-z]\w*\s[^<>=]*=|<(?:br|hr|p|li)\s*/?>|<!--", re.IGNORECASE)
_TAG_INSIDE_WORD = re.compile(r"</?(?:b|i|u|em|strong|sub|sup|mark|wbr)>", re.IGNORECASE)
_TAG = re.compile(r"<(?:script|style)\b[^<>]*>(?:[^<]|<(?!/))*|<(?:!|/?[a-z])[^<>]*>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_MARKDOWN_ADDRESS = re.compile(r"\]\((?:https?:)?/[^\s()]*\)")

# NFKC would turn a trade mark into the letters "TM", and glue a fraction to the number before it.
_UNWRITTEN = regex.compile(r"[\p{Default_Ignorable_Code_Point}™℠\N{ARABIC TATWEEL}]")
_FRACTION = regex.compile(r"(?=\p{Decomposition_Type=Fraction})")
# In other scripts a mark is part of the letter, as in й, が and the vowels of Thai and Hindi.
_ACCENTS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}е])\p{Mn}+|(?<=[аиоуыэюя])\N{COMBINING ACUTE ACCENT}"
)
_HAS_ASCII_FORM = regex.compile(r"(?V1)[[\p{Latin}\p{Nd}\p{Dash}‘’ʼ“”′×⁄]--\p{ASCII}--[—―]]+")

_UNIT_SPELLINGS = {
    "inch": "inches",
    "ft": "foot feet",
    "mm": "millimeter millimeters millimetre millimetres",
    "cm": "centimeter centimeters centimetre centimetres",
    "m": "meter meters metre metres",
    "km": "kilometer kilometers kilometre kilometres",
    "mg": "milligram milligrams",
    "g": "gram grams",
    "kg": "kgs kilo kilos kilogram kilograms",
    "oz": "ounce ounces",
    "lb": "lbs pound pounds",
    "ml": "milliliter milliliters millilitre millilitres",
    "l": "liter liters litre litres",
    "qt": "quart quarts",
    "gal": "gallon gallons",
    "mb": "megabyte megabytes",
    "gb": "gigabyte gigabytes",
    "tb": "terabyte terabytes",
    "v": "volt volts",
    "w": "watt watts",
    "mah": "",
    "hz": "hertz",
    "ghz": "gigahertz",
}
_UNITS = {spelling: unit for unit, others in _UNIT_SPELLINGS.items() for spelling in (unit, *others.split())}
_UNITS |= {"in": "inch", "in.": "inch"}
# "2 in. x 6in" has inches; "2 in 1" and "2in1" have none.
_QUANTITY = re.compile(r"([0-9])(?:[ -]?(in\.|(?!in\b)[a-z]+)|(in))(?![a-z0-9])")
_OPENING_QUOTE = re.compile(r'(?<![\w.])"\w')
_INCH_MARK = re.compile(r"(\d)(?:\"|'')")


def without_markup(text: str) -> str:
    """What a reader sees of HTML or Markdown."""
    if "<" in text and _SURELY_HTML.search(text):
        text = _TAG.sub(" ", _TAG_INSIDE_WORD.sub("", text))
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return _MARKDOWN_ADDRESS.sub(" ", text) if "](" in text else text


def folded(text: str) -> str:
    """The text in lower case and Unicode's compatibility form, with Latin letters and all digits as ASCII."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", _FRACTION.sub(" ", _UNWRITTEN.sub("", text))).casefold()
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", text))
        text = _HAS_ASCII_FORM.sub(lambda found: anyascii(found[0]), text)
    return text.lower()


def with_short_units(text: str) -> str:
    """A folded text with each quantity as one word: `16 gigabytes` becomes `16gb`, and `55"` becomes `55inch`."""
    if "''" in text or ('"' in text and not _OPENING_QUOTE.search(text)):
        text = _INCH_MARK.sub(r"\1inch ", text)
    return _QUANTITY.sub(_short_quantity, text)


def _short_quantity(found: re.Match[str]) -> str:
    unit = _UNITS.get(found[2] or found[3])
    return found[1] + unit if unit else found[0]
