"""Texts on which an export is calibrated, and others on which it is checked."""

_CALIBRATION = [
    "",
    "bread",
    "cheap winter tyres",
    "Why does my laptop fan get loud at night?",
    "Größe, 東京 and 42% of $1,300",
    "The council approved the new bridge in 2019, but work stopped twice. "
    "Engineers found soft clay under the east bank; costs rose by a third.",
    "def mean(xs): return sum(xs) / len(xs)",
    "Protein folding in yeast cells under heat stress",
    "Où se trouve la gare ?",
]
CALIBRATION_TEXTS = [*_CALIBRATION, " ".join(_CALIBRATION)]

_PROBES = [
    "kettle",
    "violin",
    "How often should I water a lemon tree?",
    "  Citrus trees need WATER once a week,\nand more in summer. ",
    "Tuning a violin: start with the A string at 440 Hz, then go by fifths.",
    "¿Cuánto cuesta el envío? Доставка бесплатна. 送料は無料です。",
    "error 0x80070005 (access denied) when saving report_v2.xlsx",
]
# The last is longer than most length limits, and changes subject as it goes, so that a wrong limit shows.
PROBE_TEXTS = [*_PROBES, " ".join(text for text in _PROBES for _ in range(7))]
PROBE_QUERY = "watering lemon trees"
