"""A quicker start for a process that only ranks."""

import sys
from importlib import import_module


def import_lightgbm_alone() -> None:
    """LightGBM imports scikit-learn wherever it is installed, which takes longer than all the rest of start-up.

    Without it `lightgbm.LGBMRanker` does not work, so only our own commands call this, never the library.
    """
    if "sklearn" in sys.modules:
        return
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    try:
        import_module("lightgbm")
    finally:
        del sys.modules["sklearn"]
