"""The values restored for an owner in the last day, which a subagent's prompt can bring back bare.

One key can serve a whole organisation, so there may be thousands. Most of them sit in a search that
is built rarely, and only the newest few are added to each request's own.
"""

from dataclasses import dataclass, field
from math import isqrt

from coatcheck.detect import Known
from coatcheck.tokens import Value


@dataclass(frozen=True, slots=True)
class Recent:
    since: int
    stamp: tuple[int, int | None] = (0, None)  # the vault's, when these values were read
    settled: dict[str, Value] = field(default_factory=dict)  # by ticket
    search: Known | None = None  # for those
    newest: dict[str, Value] = field(default_factory=dict)

    def size(self) -> int:
        return 500 + 1000 * (len(self.settled) + len(self.newest))

    def adding(self, values: dict[str, Value], stamp: tuple[int, int | None]) -> "Recent":
        newest = self.newest | values
        if len(newest) <= 8 + isqrt(len(self.settled)):
            return Recent(self.since, stamp, self.settled, self.search, newest)
        settled = self.settled | newest
        return Recent(self.since, stamp, settled, Known(settled.values()))
