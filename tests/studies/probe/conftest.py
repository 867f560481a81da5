import json

import pytest
from click.testing import CliRunner

from audit.cli import main
from benchmarks.probe import make_resumes


class ProbeProject:
    """A directory with résumés and a config. Commands run in this process, and skip the slow PDF."""

    def __init__(self, directory):
        self.directory, self.config_path = directory, directory / "audit.toml"
        self.output_directory = directory / "out"
        self.probe_directory = self.output_directory / "acme/_probe/2026-Q4"
        make_resumes(0, 13, 1).to_csv(directory / "resumes.csv", index=False)
        self.write_config()

    def write_config(self, probe_keys="", tenant_keys=""):
        self.config_path.write_text(
            f"[tenants.acme]\n{tenant_keys}\n"
            f'[tenants.acme.probe]\nresumes = "resumes.csv"\nnames_per_group = 25\n{probe_keys}'
        )

    def invoke_command(self, *arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == status, result.output
        assert "failed unexpectedly" not in result.output
        return result.output

    def invoke_probe(self, command, *arguments, status=0):
        options = () if command == "export" else ("--out", self.output_directory, "--period", "2026-Q4")
        return self.invoke_command("probe", command, self.config_path, *arguments, *options, status=status)

    def read_result(self):
        return json.loads((self.probe_directory / "probe.json").read_text())


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr("audit.rendering.formats.render_pdf", str.encode)
    monkeypatch.syspath_prepend(tmp_path)  # restores sys.path, which a callable scorer extends
    return ProbeProject(tmp_path)
