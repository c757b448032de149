"""Finds people's names with a token-classification model in ONNX form, from the `ner` extra."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from coatcheck.detect.reading import well_formed
from coatcheck.detect.rule import MASKED, Page
from coatcheck.detect.rules.people import mark_name
from coatcheck.errors import CoatcheckError

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the first that exists is used
_WINDOW, _OVERLAP = 256, 32  # in the model's tokens
_CAPITALISED = re.compile(r"\b[A-Z][A-Za-z]")
_NAME = re.compile(r"[^\W\d_]+(?:(?:[ '-]|\. ?)[^\W\d_]+)*")


def _folder(model: str) -> Path:
    from huggingface_hub import snapshot_download

    if (local := Path(model).expanduser()).is_dir():
        return local
    for weights in _WEIGHTS:
        wanted = ["config.json", "tokenizer.json", "onnx/tokenizer.json", weights]
        folder = Path(snapshot_download(model, allow_patterns=wanted))
        if (folder / weights).exists():
            break
    return folder


def _first(folder: Path, *names: str) -> str:
    for name in names:
        if (folder / name).exists():
            return str(folder / name)
    raise FileNotFoundError(f"it has no {' or '.join(names)}")


class NameModel:
    def __init__(self, model: str) -> None:
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError:
            raise CoatcheckError("kinds.person.model needs the `ner` extra: pip install '.[ner]'") from None
        onnxruntime.disable_telemetry_events()
        try:
            folder = _folder(model)
            labels = json.loads((folder / "config.json").read_bytes())["id2label"]
            self._tokenizer = Tokenizer.from_file(_first(folder, "tokenizer.json", "onnx/tokenizer.json"))
            self._session = onnxruntime.InferenceSession(_first(folder, *_WEIGHTS))
        except Exception as error:  # these libraries share no base class for their errors
            raise CoatcheckError(f"kinds.person.model: cannot load {model}: {error}") from None
        self._personal = {int(index) for index, label in labels.items() if re.search("PER|NAME", label.upper())}
        if not self._personal:
            raise CoatcheckError(f"kinds.person.model: {model} has no label for people")
        self._tokenizer.enable_truncation(_WINDOW, stride=_OVERLAP)
        self._inputs = [given.name for given in self._session.get_inputs()]

    def find(self, page: Page) -> None:
        if not _CAPITALISED.search(page.view):
            return
        named = bytearray(len(page.plain))
        for start, end in self._words(well_formed(page.plain)):
            named[start:end] = b"\1" * (end - start)
        for run in re.finditer(rb"\x01+(?:\x00{1,2}\x01+)*", named):
            for name in _NAME.finditer(page.plain, *run.span()):
                if len(name[0]) > 1 and MASKED not in page.view[name.start() : name.end()]:
                    mark_name(page, *name.span())

    def _words(self, text: str) -> Iterator[tuple[int, int]]:
        """The whole words whose first piece the model takes for part of a name."""
        import numpy

        encoded = self._tokenizer.encode(text)
        for window in (encoded, *encoded.overflowing):
            given = {"input_ids": window.ids, "attention_mask": window.attention_mask, "token_type_ids": window.type_ids}
            scores = self._session.run(None, {name: numpy.array([given[name]], "int64") for name in self._inputs})
            previous = None
            for word, label in zip(window.word_ids, scores[0][0].argmax(-1), strict=True):
                if word is not None and word != previous and label in self._personal:
                    yield window.word_to_chars(word)
                previous = word
