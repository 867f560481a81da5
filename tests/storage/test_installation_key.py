"""The cache key follows the installation: its files, its libraries and the system's fonts."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# `sys.argv[1]` runs after the package is imported, and before the modules that compute the key are.
SCRIPT = """
import pathlib, sys, audit
exec(sys.argv[1])
from audit.config.report import ReportSettings
from audit.storage.cache_key import compute_cache_key
print(compute_cache_key(ReportSettings()))
"""
APPEND = "with open({!r}, 'ab') as file: file.write(b' ')"
UPGRADE = (
    "pathlib.Path('scipy-99.dist-info').mkdir(); "
    "pathlib.Path('scipy-99.dist-info/METADATA').write_text('Name: scipy')"
)


@pytest.fixture
def installation(tmp_path):
    for name in ("audit", "templates"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


def run_script(installation, statement="", **environment):
    command = [sys.executable, "-c", SCRIPT, statement]
    return subprocess.run(
        command, cwd=installation, capture_output=True, text=True, env=os.environ | environment
    )


def compute_key(installation, **environment):
    process = run_script(installation, **environment)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.slow
def test_replacement_stops_a_running_process_and_changes_the_key_of_a_new_one(installation):
    keys = [compute_key(installation)]
    assert compute_key(ROOT) == keys[0]
    paths = [
        "audit/pipeline.py",
        "audit/demographics/census_2020/surnames.parquet",
        "templates/fonts/AuditSans-Regular.ttf",
    ]
    for statement in (*map(APPEND.format, paths), UPGRADE):
        assert "replaced on disk" in run_script(installation, statement).stderr
        keys.append(compute_key(installation))
    assert len(set(keys)) == len(keys)
    assert run_script(installation, UPGRADE.replace("scipy", "unrelated")).stdout == keys[-1]


@pytest.mark.skipif(not shutil.which("fc-list"), reason="requires Fontconfig")
def test_installing_a_system_font_changes_the_key(tmp_path):
    font_config = tmp_path / "fonts.conf"
    font_config.write_text(f"<fontconfig><dir>{tmp_path}</dir><cachedir>{tmp_path}</cachedir></fontconfig>")
    original_key = compute_key(ROOT, FONTCONFIG_FILE=str(font_config))
    shutil.copy(ROOT / "templates/fonts/AuditSans-Regular.ttf", tmp_path)
    assert compute_key(ROOT, FONTCONFIG_FILE=str(font_config)) != original_key
