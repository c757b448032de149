"""OpenAI Responses."""

from coatcheck.wire.responses.request import Responses

__all__ = ["Responses"]
