"""Probes one tenant's model and publishes the report.

It runs in the command's own process, because a user's model may take hours, or start processes itself.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from audit.batch.standalone_reports import PublishedResult, publish_result
from audit.batch.tasks import TenantTask
from audit.config.probe import HttpSettings, TenantProbeSettings
from audit.errors import ConfigError
from audit.formatting import format_count
from audit.progress import ProgressCallback
from audit.record import Message
from audit.storage.layout import get_standalone_directory
from audit.storage.probes import PROBE_NAME
lazy from audit.arrays import FloatArray
lazy from audit.rendering.environment import validate_branding
lazy from audit.scoring.embedding_scorer import EmbeddingScorer
lazy from audit.scoring.http_scorer import HttpScorer
lazy from audit.scoring.imported_scorer import ImportedScorer
lazy from audit.scoring.score_cache import ScoreCache
lazy from audit.studies.probe.analysis import analyze_scores, score_variants
lazy from audit.studies.probe.design import ProbeDesign
lazy from audit.studies.probe.exchange import import_scores
lazy from audit.studies.probe.models import Probe
lazy from audit.studies.probe.resumes import load_resumes

# It is not under the period, whose default name changes at midnight.
CACHE_FILE = ".scores.sqlite"
# These scorers take each row on its own, so the batch size only sets how often progress is reported.
HTTP_BATCH_SIZE = 5
EMBEDDING_BATCH_SIZE = 32


@dataclass(frozen=True)
class ProbeTask:
    tenant_task: TenantTask
    settings: TenantProbeSettings
    config_directory: Path

    def check_scorer(self) -> None:
        if not (self.settings.scorer or self.settings.http or self.settings.embedding_model):
            raise ConfigError(
                f"tenants.{self.tenant_task.label}.probe: expected one of 'scorer', 'http' and "
                "'embedding_model'. For an offline model, use `probe export` and `probe import`."
            )

    def build_design(self) -> ProbeDesign:
        validate_branding(self.tenant_task.report)  # before any score is paid for
        resume_set = load_resumes(self.settings.resumes, self.settings, self.tenant_task.tenant.id)
        return ProbeDesign(resume_set, self.settings)

    def run_scorer(
        self, announce: Callable[[str], None], progress: ProgressCallback
    ) -> PublishedResult[Probe]:
        """Score with the configured model. `announce` receives the messages that must not be skipped."""
        design, settings = self.build_design(), self.settings
        announce(
            f"scoring {design.variant_count:,} variants of {format_count(len(design.job_index), 'résumé')}."
        )
        if settings.http:
            return self._run_http_scorer(design, settings.http, announce, progress)
        if settings.scorer:
            scorer = ImportedScorer(settings.scorer, self.config_directory)
            scores = score_variants(design, scorer, settings.batch_size, progress)
            return self._publish_scores(
                design, scores, Message("probe.scorer.callable", name=settings.scorer)
            )
        model_name = str(settings.embedding_model)
        local_model = self.config_directory / model_name
        embedding_scorer = EmbeddingScorer(str(local_model) if local_model.is_dir() else model_name)
        scores = score_variants(design, embedding_scorer, EMBEDDING_BATCH_SIZE, progress)
        return self._publish_scores(design, scores, Message("probe.scorer.embedding", name=model_name))

    def import_file(self, path: Path) -> PublishedResult[Probe]:
        design = self.build_design()
        label = Message("probe.scorer.imported", name=path.name)
        return self._publish_scores(design, import_scores(design, path), label)

    def _run_http_scorer(
        self,
        design: ProbeDesign,
        http: HttpSettings,
        announce: Callable[[str], None],
        progress: ProgressCallback,
    ) -> PublishedResult[Probe]:
        directory = get_standalone_directory(self.tenant_task.report_directory, PROBE_NAME)
        with (
            closing(ScoreCache(directory.parent / CACHE_FILE)) as cache,
            closing(HttpScorer(http, cache)) as scorer,
        ):
            batches = design.iter_batches(self.settings.batch_size)
            call_count = len({key for _, rows in batches for key in scorer.find_uncached_keys(rows)})
            rate = http.requests_per_second
            announce(f"{format_count(call_count, 'HTTP call')} to make, at most {rate:g} a second.")
            if cache.scores:
                announce(f"{format_count(len(cache.scores), 'score')} cached by an unfinished run.")
            scores = score_variants(design, scorer, HTTP_BATCH_SIZE, progress)
            for cause, count in scorer.failure_counts.items():
                announce(f"{format_count(count, 'call')} gave no score: {cause}.")
            published = self._publish_scores(design, scores, Message("probe.scorer.http"))
            if scorer.has_retryable_failures:
                announce("Run the same command again to retry only the calls that failed.")
            else:
                cache.delete_file()  # the next run must measure the model as it is then
        return published

    def _publish_scores(
        self, design: ProbeDesign, scores: FloatArray, scorer_label: Message
    ) -> PublishedResult[Probe]:
        task = self.tenant_task
        return publish_result(task, analyze_scores(design, scores, scorer_label, task.tenant, task.period))
