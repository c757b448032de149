"""The gate: judges a tool call, and puts real values into it where policy allows."""

from coatcheck.inbound.gate.find import wanted
from coatcheck.inbound.gate.script import calls_within
from coatcheck.inbound.gate.stages import judge
from coatcheck.inbound.gate.verdict import Context, Refusal, Release, Restored

__all__ = ["Context", "Refusal", "Release", "Restored", "calls_within", "judge", "wanted"]
