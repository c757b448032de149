"""Find the sensitive values in a text: text in, spans out.

Start at `detector.Detector.scan_all`. It takes off what a tool put around each text (`dressed`), reads
through its escapes (`reading`), finds where each rule's cues stand (`cues`), and runs the rule there
(`rule`, `rules/`). Rules add candidates, and those that overlap are merged into spans (`span`). `known`
is the other search: for values already seen.
"""

from coatcheck.detect.detector import Detector, Text, canonicals
from coatcheck.detect.known import Known, spreads
from coatcheck.detect.span import KINDS, Span, merge

__all__ = ["KINDS", "Detector", "Known", "Span", "Text", "canonicals", "merge", "spreads"]
