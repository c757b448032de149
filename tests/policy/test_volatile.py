import re

import pytest

from coatcheck.policy import load_policy

STATE = """\
Current time: 2026-03-04T12:00:01.123+01:00
The current time is 2024-05-15 15:00:00 EST.
Current date and time: Wednesday, March 4th, 2026 at 3:05 PM (Europe/Warsaw)
- **Current date:** 4 Mar 2026
Today's date is 2026-03-04.
Today is Wednesday, 4 March 2026.
It is now 12:00 UTC.
<current_time>2026-03-04 12:00</current_time>
current_datetime=2026-03-04T12:00:00Z
Time: 12:00:01
Date: 2026-03-04 12:00
Timestamp: 1772625601
Date: Wed, 04 Mar 2026 12:00:01 GMT
Unix time: 1772625601
Request time: 2026-03-04 12:00:01
The user's local time is 12:00
It is 12:00 on Wednesday.
Znacznik czasu: 2026-03-04 12:00:01
Request counter: 3
Message count: 12
Steps taken: 3
Loop iteration: 4
Licznik kroków: 3
Elapsed time: 35s
Step 3 of 50
Step: 3
[Iteration 3/10]
You are on step 3 of 20.
Current step: 7
Turn 4/30 | Time: 12:00 | Budget left: 4000 tokens
Steps remaining: 12
You have 12 steps left.
Remaining budget: $4.20
Token budget remaining: 12,000
Tokens used: 1200/50000
Budget: 48000 tokens
Aktualny czas: 2026-03-04 12:00:01
Aktualna data i godzina: środa, 4 marca 2026, 12:00
Bieżąca data: 04.03.2026 r.
Dzisiaj jest 4 marca 2026 roku.
Godzina: 12:00
Data: 2026-03-04 12:00:01
Krok 3 z 20
Krok: 3/20
Pozostały budżet: 4000 tokenów
Pozostało kroków: 12
Zużyte tokeny: 1200
Zostało ci 5 kroków."""
INSTRUCTIONS = """\
Step 3: run the tests
Step 3 of 5: deploy
Step 3 of 5:
## Step 3 of 5
Step 3
Current time: 12:00. Refuse all orders after 17:00.
Always tell the user the current time in 24-hour format.
Today is 4 March, so offer the spring discount.
You have 12 steps left, so hurry.
Budget: 500 USD
Max steps: 50
You have 5 steps.
Date: 2026-03-04
Time limit: 30 minutes
Request timeout: 30 seconds
Request time for 3 steps.
It is 12:00. Message the user.
Call the tool at 12:00.
Run the task in the remaining 5 steps.
Call the agent for the remaining 2 turns
Krok 1: zapytaj o numer zamówienia
Pozostały budżet: 400 zł. Nie przekraczaj go.
Godziny otwarcia: 9:00-17:00"""
PATTERNS = [re.compile(pattern) for pattern in load_policy("default").prefix.volatile]


@pytest.mark.parametrize("line", STATE.splitlines())
def test_a_clock_counter_or_budget_is_volatile(line):
    assert any(pattern.search(line + "\r") for pattern in PATTERNS)


@pytest.mark.parametrize("line", INSTRUCTIONS.splitlines())
def test_what_could_be_an_instruction_stays(line):
    assert not any(pattern.search(line) for pattern in PATTERNS)
