"""Anthropic Messages."""

from coatcheck.wire.anthropic.request import Anthropic

__all__ = ["Anthropic"]
