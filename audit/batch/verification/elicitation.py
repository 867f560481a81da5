"""Recomputes the result of `elicit`, by training its policies again."""

from audit.batch.verification.context import Verification
from audit.config.base import parse_settings
from audit.config.elicitation import SimulationSettings
from audit.errors import AuditError
from audit.progress import ignore_progress
from audit.studies.elicitation.models import POLICY_FILE, Elicitation
lazy from audit.studies.elicitation.analysis import analyze_pilot, analyze_simulation


def recompute_elicitation(verification: Verification, stored: Elicitation) -> Elicitation:
    # The policy is not rendered from the result, so its hash in the result confirms it.
    files = dict(verification.checksums.files)
    if files.pop(POLICY_FILE, None) != stored.provenance.policy_sha256:
        verification.errors.append(f"{POLICY_FILE} is missing, or is not the policy that the result records.")
    verification.checksums = verification.checksums.model_copy(update={"files": files})

    pilots = {tenant.id: (settings, tenant) for tenant, settings in verification.config.pilots}
    if stored.provenance.source == "simulation":
        settings = parse_settings(SimulationSettings, stored.provenance.settings, "provenance.settings")
        result = analyze_simulation(settings, stored.period, ignore_progress)
    elif stored.tenant in pilots:
        result, _ = analyze_pilot(*pilots[stored.tenant], stored.period, ignore_progress)
    else:
        raise AuditError(f"The config has no 'elicitation' table for '{stored.tenant}'.")
    return result.apply_branding(verification.config.report)
