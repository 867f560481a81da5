import unicodedata

import pytest

from audit.scoring.identity import Identity, build_template, fill_template, has_name

WOMAN, MAN = Identity("Latoya", "Pierre", "Female"), Identity("Todd", "Olson", "Male")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("José García", "Latoya Pierre"),
        ("JOSE GARCIA", "LATOYA PIERRE"),
        ("jose garcia", "latoya pierre"),
        (unicodedata.normalize("NFD", "José García"), "Latoya Pierre"),
        ("García, José", "Pierre, Latoya"),
        ("José A. García", "Latoya Pierre"),
        ("José Antonio García. Ask Antonio.", "Latoya Pierre. Ask Latoya."),
        ('José "Pepe" García', "Latoya Pierre"),
        ("Joe García. Joe led it.", "Latoya Pierre. Latoya led it."),
        ("José Kowalski\nKowalski Consulting", "Latoya Pierre\nPierre Consulting"),
        ("García, J. and J. García", "Pierre, L. and L. Pierre"),
        ("García's and José’s", "Pierre's and Latoya’s"),
        ("Gar\u00adcía", "Pierre"),
        ("J O S E  G A R C I A", "LATOYA  PIERRE"),
        ("JoseGarcia_CV.pdf, @jgarcia99", "LatoyaPierre_CV.pdf, @lpierre99"),
        ("pepe1985@mail.example", "latoya.pierre@mail.example"),
        ("linkedin.com/in/jg-77 www.garciadesign.com", "linkedin.com/in/latoya-pierre www.pierredesign.com"),
        ("Mr. García (he/him/his) did his work himself.", "Ms. Pierre (she/her/hers) did her work herself."),
        ("Josephine uses MS Excel and the HIS.", "Josephine uses MS Excel and the HIS."),
    ],
)
def test_every_form_of_the_name_is_replaced(text, expected):
    assert fill_template(build_template(text, "José", "García"), WOMAN) == expected


@pytest.mark.parametrize(
    ("text", "first_name", "last_name", "expected"),
    [
        (
            "May Young will work from May 2019, as young staff may.",
            "May",
            "Young",
            "Todd Olson will work from May 2019, as young staff may.",
        ),
        ("Mary Kate O’Brien, OBRIEN", "Mary", "O'Brien", "Todd Olson, OLSON"),
        ("Ana Ruiz-Soto, Ruiz Soto, Soto", "Ana", "Ruiz-Soto", "Todd Olson, Olson, Olson"),
        ("Mrs. Mueller", "Eva", "Müller", "Mr. Olson"),
        ("Lan He said he would do it", "Lan", "He", "Todd Olson said he would do it"),
        ("王伟的简历", "伟", "王", "OlsonTodd的简历"),
        ("{name}, {{ NAME }}, {first_name}, {other}", "", "", "Todd Olson, TODD OLSON, Todd, {other}"),
        (
            "{name}: Her team thanked her for it. She/her",
            "",
            "",
            "Todd Olson: His team thanked him for it. He/him",
        ),
    ],
)
def test_names_that_are_words_or_have_several_parts(text, first_name, last_name, expected):
    assert fill_template(build_template(text, first_name, last_name), MAN) == expected


def test_rewritten_email_address_is_not_a_name():
    assert not has_name(build_template("Jane Doe, jd@example.com. She is a nurse."))
    assert has_name(build_template("Jane Doe, jd@example.com", "Jane", "Doe"))
