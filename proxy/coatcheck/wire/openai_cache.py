"""OpenAI caches a growing conversation unasked. These hints let conversations share their start.

Other servers of the same APIs may reject the fields, so only OpenAI's own hosts get them.
"""

import re
from collections.abc import Sequence
from hashlib import sha256

from coatcheck.wire.json import Json
from coatcheck.wire.marks import CACHEABLE_BYTES, LAST, Mark
from coatcheck.wire.model import Request

_MODEL = re.compile(r"gpt-(\d)(?:\.(\d+))?(?!\d)|o\d")
_BREAKPOINTS_SINCE = (5, 6)


def hint(request: Request, field: str, host: str, head: Sequence[bytes]) -> dict[str, Json]:
    model = _MODEL.match(str(request.params.get("model")))
    if not (model and f".{host}".endswith(".api.openai.com") and sum(map(len, head)) > CACHEABLE_BYTES):
        return {}
    if (int(model[1] or 0), int(model[2] or 0)) < _BREAKPOINTS_SINCE:
        # Here a key steers routing. On later models it would only split the cache.
        steered = "prompt_cache_key" in request.params or "user" in request.params
        return {} if steered else {"prompt_cache_key": sha256(b"".join(head)).hexdigest()[:32]}
    if not ("prompt_cache_options" in request.params or request.marked):
        for turn in [turn for turn in request.head if (turn.role, turn.field) == ("system", field)][-1:]:
            turn.marks = [
                Mark(((None, LAST), (None, LAST)), {"prompt_cache_breakpoint": {"mode": "explicit"}})
            ]
    return {}
