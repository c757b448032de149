"""Text in, spans out."""

from coatcheck.detect.detector import Detector, canonicals
from coatcheck.detect.known import Known, spreads
from coatcheck.detect.span import KINDS, Span, merge

__all__ = ["KINDS", "Detector", "Known", "Span", "canonicals", "merge", "spreads"]
