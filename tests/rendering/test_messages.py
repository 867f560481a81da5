import re

import pytest

import audit
from audit.impact.finding_models import Reason
from audit.record import Message
from audit.rendering.messages import load_builtin_messages, resolve_messages
from audit.rendering.overrides import TEMPLATE_DIRECTORY
from tests.documents import HtmlPage, extract_chart_texts
from tests.tenants import expand_counts

ROWS = expand_counts({"Female": (20, 200), "Male": (100, 200)})
NAMESPACES = sorted(path.stem for path in (TEMPLATE_DIRECTORY / "messages").glob("*.toml"))


def evaluate_with_overrides(directory, files):
    for name, source in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(source)
    return audit.evaluate(ROWS, report={"templates": str(directory)})


def render_page(result, directory):
    result.write_html(directory / "report.html")
    return HtmlPage((directory / "report.html").read_text())


def test_overridden_message_applies_to_result_and_html(tmp_path, tmp_path_factory):
    result = evaluate_with_overrides(tmp_path, {"messages/terms.toml": 'group.adjective = "<{{ group }}>"'})
    assert "<Female>" in result.headline and "<Female>" in result.findings[0].text
    assert "<Female>" in render_page(result, tmp_path_factory.mktemp("output")).text
    assert "<Female>" not in audit.evaluate(ROWS).headline


def test_edited_override_takes_effect_in_the_same_process(tmp_path):
    for title in ("First", "Second"):
        result = evaluate_with_overrides(tmp_path, {"messages/terms.toml": f'verdict.adverse = "{title}"'})
        assert result.headline.startswith(title)


def test_replacing_the_whole_catalog_leaves_no_sentence_from_python(tmp_path, tmp_path_factory):
    files = {
        f"messages/{namespace}.toml": "\n".join(
            f'{code.partition(".")[2]} = "#"' for code in load_builtin_messages(namespace)
        )
        for namespace in NAMESPACES
    }
    result = evaluate_with_overrides(tmp_path, files)
    assert set(re.findall(r'"(?:text|headline|label|\w*reason)":"([^"]*)"', result.model_dump_json())) == {
        "#"
    }
    images = render_page(result, tmp_path_factory.mktemp("output")).images
    chart_text = " ".join(
        text for image in images for text in [image["alt"], *extract_chart_texts(image["src"])]
    )
    assert images and set(re.findall(r"[A-Za-z]+", chart_text)) <= {"Female", "Male", "COLD", "WARM", "HOT"}


@pytest.mark.parametrize(
    ("name", "source", "expected_error"),
    [
        ("sections/limit.html", "", "'sections/limit.html' matches no template.*'sections/limits.html'"),
        ("summary.html", '{% include "default/sections/summary.html" %}', "matches no template"),
        ("messages/term.toml", "", "matches no template"),
        ("messages/terms.toml", 'verdict.advrse = "x"', "unknown message 'terms.verdict.advrse'"),
        ("messages/terms.toml", "verdict =", "not valid TOML"),
        ("messages/terms.toml", 'verdict.adverse = "{{ missing }}"', "message 'terms.verdict.adverse'"),
    ],
)
def test_invalid_override_is_a_config_error(tmp_path, name, source, expected_error):
    with pytest.raises(audit.ConfigError, match=expected_error):
        evaluate_with_overrides(tmp_path, {name: source})


def test_included_partial_and_non_template_files_are_accepted(tmp_path, tmp_path_factory):
    files = {"sections/limits.html": '{% include "ours.html" %}', "ours.html": "Custom text", "README.md": ""}
    result = evaluate_with_overrides(tmp_path, files)
    assert "Custom text" in render_page(result, tmp_path_factory.mktemp("output")).text


def test_unresolved_message_cannot_be_serialized():
    reason = Reason(code="too_few_groups", text=Message("terms.suppressed"))
    with pytest.raises(ValueError, match="before resolve_messages"):
        reason.model_dump_json()
    assert resolve_messages(reason).text == "Fewer than five people."
