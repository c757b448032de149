"""Names in prose, and names from a policy's list."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coatcheck.detect import Detector
from coatcheck.policy.schema import Kind
from tests.detect.marked import check

PEOPLE = Detector({"person": Kind()})
LISTED = Detector(
    {"client": Kind(words=("Jan Kowalski", "Żaneta Wróbel", "Jan Nowak", "Sokół", "Elm", "C++"))}
)
PROSE = [
    "Please send the report to «Sarah Miller» by Friday, and tell «Tom» that we are in London.",
    "Wczoraj rozmawiałam z «Janem Kowalskim» w Krakowie. «Kowalski» nie zna «Anny Nowak-Wiśniewskiej».",
    "Hi «Emma»,\n\nthe invoice is attached.\n\nBest regards,\n«John F. Smith»\nSales Manager",
    "Der Vertrag mit «Jürgen Müller» endet im Mai. Die Rechnung geht an «Ada van der Berg».",
    '{"note": "Spotkanie z «Micha\\u0142em W\\u00f3jcikiem»\\nw Gdańsku"}',
    '{"id": 3, "owner": "«Anna»", "size": {"w": 2}, "tags": {}}',
    "You are Claude, a helpful assistant. Deploy the Django service with Docker.",
    "class Mark(Base):\n    def bill(self, user: User) -> Grant:\n        return Ruby.load(John_id)",
    "Umowę podpisała _«Anna Kowalska»_, a potem __«Jan Nowak»__.",
    "See «Jan_Kowalski»_CV.pdf, Umowa_«Łukasz_Żak»_2024.docx and Annual_Report_Final.pdf",
    "We met on Monday. _Signed by «Sarah Miller»_",
    "[Page 1]\nCard 12 mail\n[Page 2]\nWe spoke with «Larry Page» about it.\n[Page 3, read by OCR]\nThanks",
    "# Author: «Peter Johnson»\nimport os\nx = os.getenv('HOME')",
]


@pytest.mark.parametrize("text", PROSE)
def test_names_in_prose(text):
    check(text, PEOPLE.scan)


def test_spellings_are_one_value_and_a_lone_surname_is_another():
    spans = PEOPLE.scan("Klient: Kowalski Jan\nWyślij to do Jana Kowalskiego. Pan Kowalski czeka.")
    assert [span.canonical for span in spans] == ["jan kowalski", "jan kowalski", "kowalski"]


def test_an_exception_covers_every_spelling():
    detector = Detector({"person": Kind(exceptions=("Jan Kowalski",))})
    check("Wyślij to do Jana Kowalskiego i do «Anny Nowak».", detector.scan)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([*PROSE, "Anna", "Dear", "Nowak said", "\x02 Mr"]) | st.text(), max_size=6))
def test_a_text_has_the_same_names_in_any_batch(texts):
    together = PEOPLE.people.recognise(texts)
    assert together == {text: PEOPLE.people.recognise([text])[text] for text in texts}


def test_a_long_text_is_read_to_its_end():
    text = "We spoke with Sarah Miller about the lease.\n" * 7000
    assert [span.text for span in PEOPLE.scan(text)] == ["Sarah Miller"] * 7000


@pytest.mark.parametrize(
    "spelling",
    [
        "Jana Kowalskiego",
        "Kowalski Jan",
        "Kowalski, Jan",
        "Jan  Kowalski",
        "JANEM\nKOWALSKIM",
        "jana kowalskiego",
    ],
)
def test_a_listed_name_is_one_value_in_any_spelling(spelling):
    (span,) = check(f"(to «{spelling}»)", LISTED.scan)
    assert span.canonical == "jan kowalski"


@pytest.mark.parametrize(
    "text",
    [
        "«Zaneta Wrobel» i «Żanecie Wróbel» o «Sokole», «sokol» i «C++»",
        "Jan Kowalczyk, Janina Kowalska, Elma, Elmwood, Jan. Kowalski",
        "Anna Nowak, «Jan Kowalski»",
        "1,Jan,Kowalski,2",
    ],
)
def test_listed_names(text):
    check(text, LISTED.scan)


def test_the_default_policy_loads_no_model():
    code = """import sys
from coatcheck.masking.inspector import Inspector
from coatcheck.policy import load_policy
assert not Inspector(load_policy("default")).scan("Ask Sarah Miller") and "numpy" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)
