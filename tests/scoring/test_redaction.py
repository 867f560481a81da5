import re

import pytest

from audit.scoring.redaction import redact_text


@pytest.mark.parametrize(
    ("text", "known_names", "expected"),
    [
        ("Emily R. Kowalski\nKowalski led audits. She likes her job.", "", "R led audits likes job"),
        ("KOWALSKI, EMILY\nAudits", "", "Audits"),
        ("mark smith\nled audits", "", "led audits"),
        ("Referees: Mark O'Brien and Dr. Okafor", "", "Referees O and"),
        ("Audits by Zoë Qwyxz-Vrrpl", "Zoe Qwyxz Vrrpl", "Audits by"),
        ("Qwyxz Vrrpl\nqwyxz.vrrpl@example.com\nAudits", "", "Audits"),
        ("Call +1 (202) 555-0143, linkedin.com/in/qwyxz, https://qwyxz.example", "", "Call"),
        ("Audits, 12 North Elm Street, 20001-1234", "", "Audits"),
        ("Grant Long won a grant after a long wait", "Grant Long", "won a grant after a long wait"),
        ("Mrs Smith (she/her), MS in Python, 2015 - 2019, GPA 3.9", "", "MS in Python 2015 2019 GPA 3 9"),
        ("", "", ""),
    ],
)
def test_only_identifying_words_are_removed(text, known_names, expected):
    assert re.findall(r"\w+", redact_text(text, known_names)) == expected.split()
