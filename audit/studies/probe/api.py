"""`audit.probe_model`."""

import logging
import os
from pathlib import Path
from typing import Any

import pandas as pd

from audit.config.base import parse_settings
from audit.config.loader import UNNAMED_TENANT, Tenant, parse_report_settings, resolve_resumes
from audit.config.probe import ProbeSettings
from audit.config.settings import Settings
from audit.config.source import Source
from audit.errors import ConfigError
from audit.progress import ProgressCallback
from audit.record import Message
from audit.scoring.scorer import Scorer
from audit.studies.probe.analysis import analyze_scores, score_variants
from audit.studies.probe.design import ProbeDesign
from audit.studies.probe.models import Probe
from audit.studies.probe.resumes import load_resumes

logger = logging.getLogger(__name__)


def probe_model(
    resumes: pd.DataFrame | str | os.PathLike[str] | dict[str, Any],
    scorer: Scorer,
    *,
    tenant: str | None = None,
    name: str | None = None,
    period: str | None = None,
    report: dict[str, Any] | None = None,
    progress: ProgressCallback = logger.info,
    **settings: Any,
) -> Probe:
    """Score each résumé under different names, and test whether gender or race changes the score.

    `resumes` is a data frame, a path, a source table as in a config, or "synthetic". `scorer` takes a data
    frame with `resume_text`, `job_text`, `first_name`, `last_name` and `job_id`, and returns a score for
    each row. `tenant`, `name`, `period` and `report` are as in `evaluate`. `progress` is called with a
    status after each batch. `settings` are the keys of [tenants.<id>.probe] that do not name an input.
    """
    if not callable(scorer):
        raise ConfigError(f"scorer: expected a callable, found {type(scorer).__name__}.")
    if isinstance(resumes, str | os.PathLike | dict):
        values = resumes if isinstance(resumes, dict) else os.fspath(resumes)
        resumes = resolve_resumes(parse_settings(Source, values, "resumes"), Path.cwd())
    elif not isinstance(resumes, pd.DataFrame):
        raise ConfigError(f"resumes: expected a pandas data frame or a path, found {type(resumes).__name__}.")
    branding = parse_report_settings(report or {}, Path.cwd())
    probe_settings = parse_settings(ProbeSettings, settings)
    subject = Tenant(
        tenant or UNNAMED_TENANT, parse_settings(Settings, {"name": name or tenant or "Unnamed model"})
    )

    design = ProbeDesign(load_resumes(resumes, probe_settings, tenant), probe_settings)
    scores = score_variants(design, scorer, probe_settings.batch_size, progress)
    label = Message("probe.scorer.callable", name=getattr(scorer, "__name__", type(scorer).__name__))
    return analyze_scores(design, scores, label, subject, period or subject.settings.period).apply_branding(
        branding
    )
