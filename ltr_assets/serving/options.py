"""What `ltr serve` was asked to do, in a form that reaches every worker."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from ltr_assets.errors import InputError

if TYPE_CHECKING:
    from ltr_assets.serving.live_model import LiveModel
    from ltr_assets.serving.searcher import Side

BASELINE, LIVE = "baseline", "live"


class Options(BaseModel):
    """`reference` is what `store.locating.locate` takes; by default the only data set."""

    reference: str | None = None
    log: Path | None = None
    explore: float = 0
    interleave: tuple[str, str] | None = None

    def check(self) -> None:
        if (self.explore or self.interleave) and not self.log:
            raise InputError("--explore and --interleave change results only to learn from clicks. Add --log FOLDER.")
        if self.interleave == (BASELINE, BASELINE):
            raise InputError("A baseline belongs to a model. Name one, as in --interleave baseline live.")

    def sides(self, live: "LiveModel") -> list["Side"]:
        """The rankers to interleave. `baseline` is that of the other side."""
        from ltr_assets.serving.live_model import LiveModel
        from ltr_assets.serving.searcher import Side
        from ltr_assets.store.locating import locate, locate_version

        def model(name: str) -> LiveModel:
            if name.isdecimal():
                location = locate_version(str(self.reference), int(name))
                return LiveModel(lambda: location, live)
            return live if name == LIVE else LiveModel(partial(locate, name), live)

        if not self.interleave:
            return []
        a, b = self.interleave
        return [Side(model(other if own == BASELINE else own), own == BASELINE) for own, other in ((a, b), (b, a))]
