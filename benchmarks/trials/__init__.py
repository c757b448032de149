"""Trials of scale and failure. docs/reliability.md has their results."""
