"""Policies: what is masked, and where real values may go."""

from coatcheck.policy.load import load_policy
from coatcheck.policy.schema import Policy

__all__ = ["Policy", "load_policy"]
