"""Tenants with known verdicts, and readers of what the review commands write."""

import re
from html import unescape

from click.testing import CliRunner

from audit.cli import main
from tests.review.certificates import PASSWORD
from tests.tenants import expand_counts

REPORT = "out/adverse/2026-Q4"
COUNTS = {
    "adverse": {"Female": (30, 200), "Male": (90, 200)},
    "passing": {"Female": (1000, 2000), "Male": (1000, 2000)},
    "small": {"Female": (6, 20), "Male": (8, 20)},
}
CONFIG = """
[report]
templates = "templates"
[defaults]
badges = ["COLD", "HOT"]
pool = "scored"
[tenants.passing]
name = "Able Co."
scores = "passing.csv"
[tenants.small]
name = "<script>alert(1)</script> & $rows"
scores = "small.csv"
[tenants.adverse]
name = "Zénith Corp."
scores = "adverse.csv"
[tenants.adverse.ll144]
audit_date = 2026-12-15
distribution_date = 2027-02-01
auditor = "Example LLP"
population = "applicants"
data_source = "Synthetic."
data_explanation = "Synthetic."
"""


def write_inputs(directory, counts=COUNTS):
    for tenant_id, tenant_counts in counts.items():
        expand_counts(tenant_counts).to_csv(directory / f"{tenant_id}.csv", index=False)


def invoke_cli(*arguments, status=0, password=PASSWORD, **options):
    """Run a command in this process, assert its exit status, and return its output."""
    environment = {"BIAS_AUDIT_PKCS12_PASSWORD": password}
    result = CliRunner().invoke(main, list(map(str, arguments)), env=environment, **options)
    assert result.exit_code == status and "unexpectedly" not in result.output, result.output
    return result.output


def record_review(*options, directory=REPORT, decision="remediate", response="Retrain the model.", status=0):
    arguments = ["--reviewer", "Dana Counsel", "--decision", decision, "--response", response, *options]
    return invoke_cli("review", "record", directory, *arguments, status=status)


def read_tree(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def read_queue(output_directory):
    """Return each row's data attributes, text and links, in order, by the tenant's name."""
    rows = {}
    for attributes, cells in re.findall(r"(?s)<tr (data-.*?)>(.*?)</tr>", read_page(output_directory)):
        rows[unescape(re.search("<bdi>(.*?)</bdi>", cells)[1])] = {
            **dict(re.findall(r'data-(\w+)="(.*?)"', attributes)),
            "text": " ".join(unescape(re.sub("<.*?>", " ", cells)).split()),
            "links": re.findall('href="(.*?)"', cells),
        }
    return rows


def read_page(output_directory):
    return (output_directory / "index.html").read_text()
