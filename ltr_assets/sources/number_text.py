"""One number, as people write it."""

import re

LARGEST = 3.4028234663852886e38  # features are float32
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
# Full-width signs, as Chinese and Japanese keyboards type them, and the typographer's minus.
ASCII_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("−"): ord("-")}

_CURRENCY_AND_SPACING = re.compile(r"\s?[$€£¥￥₹₩₽₺]\s?|[' \xa0\u202f](?=\d{3})")
_WITH_THOUSANDS = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_MARKED = re.compile(r"[.,]\d")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(r"[^,]*,[^.,]*|[^,]*\.\d{3}\.\d{3}")


def parse_number(text: str, decimal: str) -> float:
    """A number such as `1.234,5`, `$4`, `(3)`, `12%` or `yes`. Anything else is a ValueError."""
    if "_" in text:
        raise ValueError(text)
    if decimal != "," or "." not in text:
        try:
            return float(text)
        except ValueError:
            pass
    text = _bare(text)
    if text in TRUTH:
        return TRUTH[text]
    if decimal == "auto":
        decimal = decimal_mark_of(text) or "."
        if decimal == "either" and "," in text:
            raise ValueError(text)
    mark, thousands = (",", ".") if decimal == "," else (".", ",")
    if _WITH_THOUSANDS[mark].fullmatch(text):
        text = text.replace(thousands, "")
    text = text.replace(mark, ".")
    return float(f"{text[:-1].rstrip()}e-2" if text.endswith("%") else text)


def decimal_mark_of(text: str) -> str | None:
    """`,` for 1,5 and `.` for 1,234.5; `either` for 1,234; None for a number without a mark."""
    if not _MARKED.search(text := _bare(text)):
        return None
    if _EITHER_MARK.fullmatch(text):
        return "either"
    return "," if _DECIMAL_COMMA.fullmatch(text) else "."


def _bare(text: str) -> str:
    """The number without its currency and spacing, and with a plain minus for an accountant's brackets."""
    text = text.translate(ASCII_FORMS).strip().lower()
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.startswith("[") and text.endswith("]") and "," not in text:  # a list of one
        text = text[1:-1]
    return _CURRENCY_AND_SPACING.sub("", text)
