"""OpenAI Chat Completions."""

from coatcheck.wire.chat.request import Chat

__all__ = ["Chat"]
