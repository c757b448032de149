"""Finds names with a token-classification model in ONNX form, from the `ner` extra."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from coatcheck.detect.reading import well_formed
from coatcheck.detect.rule import Haystack
from coatcheck.errors import CoatcheckError
from coatcheck.meter import tick

_WINDOW, _OVERLAP = 256, 32  # tokens. A long text's windows overlap, so that none cuts a name.
_FILES = ("model.onnx", "config.json", "tokenizer.json")
_FOLDERS = ("", "onnx/")
_PERSONAL = re.compile("(?i)per|name")
_CAPITALISED = re.compile(r"\b[A-Z][A-Za-z]")
_NAME = re.compile(r"[^\W\d_]+(?:(?:[ '-]|\. ?)[^\W\d_]+)*")


class Transformer:
    rule = "name model"

    def __init__(self, model: str) -> None:
        try:
            from onnxruntime import InferenceSession
            from tokenizers import Tokenizer
        except ImportError:
            raise CoatcheckError(
                "kinds.person.model needs the `ner` extra: uv tool install '.[ner]'"
            ) from None
        try:
            weights, config, tokenizer = _files(model)
            labels = json.loads(config.read_bytes()).get("id2label", {})
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._session = InferenceSession(weights, providers=["CPUExecutionProvider"])
        except Exception as error:  # these libraries raise the base class
            raise CoatcheckError(
                f"kinds.person.model: cannot load {model}: {error}. It needs model.onnx, config.json and "
                f"tokenizer.json, which `optimum-cli export onnx --model {model} FOLDER` writes."
            ) from None
        self._personal = {int(number) for number, label in labels.items() if _PERSONAL.search(label)}
        if not self._personal:
            raise CoatcheckError(f"kinds.person.model: {model} has no label for people")
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_WINDOW, stride=_OVERLAP)

    def find(self, texts: Sequence[Haystack]) -> list[list[tuple[int, int]]]:
        return [list(self._names(text.plain)) if _CAPITALISED.search(text.view) else [] for text in texts]

    def _names(self, text: str) -> Iterator[tuple[int, int]]:
        first = self._tokenizer.encode(well_formed(text))
        for window in first, *first.overflowing:
            tick()
            for personal, run in groupby(self._words(window), lambda word: word[0]):
                if personal:
                    words = list(run)
                    # Only letters are taken, so that a name never holds the quotes of JSON text.
                    names = _NAME.finditer(text, words[0][1], words[-1][2])
                    yield from (name.span() for name in names if len(name[0]) > 1)

    def _words(self, window: Any) -> Iterator[tuple[bool, int, int]]:
        """Whether each word is in a name, as its first token says, and where it stands."""
        given = {
            "input_ids": window.ids,
            "attention_mask": window.attention_mask,
            "token_type_ids": window.type_ids,
        }
        inputs = {each.name: np.array([given[each.name]], np.int64) for each in self._session.get_inputs()}
        labels = self._session.run(None, inputs)[0][0].argmax(-1).tolist()
        tokens = zip(window.word_ids, labels, window.offsets, strict=True)
        for word, group in groupby(tokens, lambda token: token[0]):
            if word is not None:
                pieces = list(group)
                yield pieces[0][1] in self._personal, pieces[0][2][0], pieces[-1][2][1]


def _files(model: str) -> Iterator[Path]:
    if not (top := Path(model).expanduser()).is_dir():
        from huggingface_hub import snapshot_download

        wanted = [folder + name for folder in _FOLDERS for name in _FILES]
        top = Path(snapshot_download(model, allow_patterns=wanted))
    for name in _FILES:
        if not (paths := [path for folder in _FOLDERS if (path := top / folder / name).is_file()]):
            raise FileNotFoundError(f"it has no {name}")
        yield paths[0]
