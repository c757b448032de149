"""tiktoken's vocabularies, only ever from disk: the proxy may have no route but the provider's."""

import os
import tempfile
from collections.abc import Callable
from hashlib import sha1
from pathlib import Path
from typing import TYPE_CHECKING

from coatcheck.estimate import estimate_tokens

if TYPE_CHECKING:
    from tiktoken import Encoding

_SOURCE = "https://openaipublic.blob.core.windows.net/encodings/{}.tiktoken"


def cached(name: str) -> "Encoding | None":
    """The vocabulary, if tiktoken has it in its cache, where a file is named after its source."""
    folder = os.environ.get("TIKTOKEN_CACHE_DIR") or Path(tempfile.gettempdir(), "data-gym-cache")
    if not Path(folder, sha1(_SOURCE.format(name).encode()).hexdigest()).exists():
        return None
    import tiktoken

    return tiktoken.get_encoding(name)


def counter() -> tuple[Callable[[str], int], str]:
    """The best way at hand to count tokens for a report, and what to call it."""
    if encoding := cached("o200k_base"):
        return lambda text: len(encoding.encode_ordinary(text)), "counted with tiktoken's o200k_base"
    return estimate_tokens, "estimated, as tiktoken has no cached vocabulary"
