"""The argument types of `audit.evaluate` and of its result's methods."""

import pytest

import audit
from tests.tenants import expand_counts


@pytest.fixture
def rows():
    table = expand_counts({"Female": (20, 100), "Male": (50, 100)}, "gender")
    return table.assign(badge=table.badge.map({"COLD": 0, "HOT": 1}))


def test_numpy_badges_path_objects_and_numeric_ids_are_accepted(rows, tmp_path):
    rows.to_csv(tmp_path / "t.csv", index=False)
    badges = sorted(rows.badge.unique())
    result = audit.evaluate({"path": tmp_path / "t.csv"}, badges=badges, tenant=7, period=2026)
    assert (result.tenant, result.period, result.scope.badges) == ("7", "2026", ("0", "1"))
    assert result.to_frame().impact_ratio.min() == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"badges": {"0", "1"}}, "found a set"),
        ({"gender": "Sex"}, 'set columns = { gender = "..." }'),
        ({"columns": {"Sex": "gender"}}, 'gender = "Sex"'),
        ({"thresholds": 0.5}, "thresholds: must be a table"),
        ({"thresholds": {"Pass": 0.5}}, "List all your badges in 'badges'"),
    ],
)
def test_invalid_setting_error_gives_the_valid_form(rows, settings, expected):
    with pytest.raises(audit.ConfigError) as error:
        audit.evaluate(rows, **settings)
    assert expected in str(error.value)


def test_unknown_format_is_an_error_before_any_file_is_written(rows, tmp_path):
    result = audit.evaluate(rows, badges=[0, 1])
    with pytest.raises(audit.ConfigError, match="unknown format 'xls'"):
        result.write(tmp_path, ["json", "xls"])
    assert list(tmp_path.iterdir()) == []
    assert result.write(tmp_path, "json") == [tmp_path / "results.json"]
