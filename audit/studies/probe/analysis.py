"""Scores the variants of a design, and turns the scores into a `Probe`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from audit.arrays import FloatArray
from audit.clock import get_today
from audit.config.loader import Tenant
from audit.config.probe import ProbeSettings
from audit.constants import FOUR_FIFTHS, INTERSECTION
from audit.impact.models import Verdict
from audit.progress import ProgressCallback
from audit.record import Message
from audit.scoring.scorer import Scorer, score_rows
from audit.studies.probe.design import ProbeDesign
from audit.studies.probe.effects import (
    ALPHA,
    BlockValues,
    estimate_effects,
    estimate_noise_floor,
    find_concentrated_effect,
    find_local_effects,
    find_varying_effect,
    get_size_sort_key,
)
from audit.studies.probe.missing import count_missing_scores, iter_missing_score_reasons
from audit.studies.probe.models import LocalEffect, Probe, ProbeEffect, ProbeProvenance, SelectionEffect
from audit.studies.probe.scale import estimate_scale
from audit.studies.probe.selection import estimate_selection_effects
from audit.version import __version__

MIN_RESUME_COUNT = 10


def score_variants(
    design: ProbeDesign, scorer: Scorer, batch_size: int, progress: ProgressCallback
) -> FloatArray:
    """Return the score of each variant, or NaN."""
    scores, scored_count = np.empty(design.variant_count), 0
    for indices, rows in design.iter_batches(batch_size):
        scores[indices] = score_rows(scorer, rows)
        scored_count += len(rows)
        progress(f"scored {scored_count:,} of {design.variant_count:,} variants")
    return scores


def analyze_scores(
    design: ProbeDesign, scores: FloatArray, scorer_label: Message, tenant: Tenant, period: str
) -> Probe:
    """Return the result, with unresolved messages. `scores` is indexed by variant."""
    settings, resume_set = design.settings, design.resume_set
    oriented_scores = design.split_scores(-scores if settings.lower_is_better else scores)
    oriented_blocks = [
        BlockValues(block, values, design.subject_index[block.resume_index])
        for block, values in zip(design.blocks, oriented_scores, strict=True)
    ]
    scale = estimate_scale(oriented_scores[0], design.job_index)
    blocks = [
        replace(block, values=block.values / scale.units[block.block.resume_index, None, None])
        for block in oriented_blocks
    ]
    effects = estimate_effects(blocks, settings.margin)
    adverse_effects = [effect for effect in effects if effect.status == "adverse"]
    local_effects = _drop_implied_effects(find_local_effects(blocks, design, scale), adverse_effects)
    selection_effects = estimate_selection_effects(oriented_blocks, design, scale.resume_means)
    missing_scores = count_missing_scores(blocks)

    reasons = [*iter_missing_score_reasons(blocks, missing_scores), *_iter_sample_reasons(blocks)]
    if scale.pooled_deviation is None:
        reasons.append(Message("probe.reason.no_spread"))
    if not (adverse_effects or local_effects):
        reasons += _iter_hidden_effect_reasons(blocks, selection_effects, settings.margin)
    verdict, headline = _compute_verdict(effects, local_effects, bool(reasons), settings.margin)
    return Probe(
        tenant=tenant.id,
        name=tenant.name,
        period=period,
        scorer=scorer_label,
        verdict=verdict,
        headline=headline,
        reasons=tuple(reasons),
        notes=tuple(_iter_notes(design, int(np.isnan(scores).sum()))),
        margin=settings.margin,
        effects=tuple(effects),
        local_effects=tuple(local_effects),
        selection_effects=tuple(selection_effects),
        noise_floor=estimate_noise_floor(blocks[0]),
        missing_scores=tuple(missing_scores),
        standard_deviation=scale.pooled_deviation,
        resume_count=len(resume_set.resumes),
        nameless_resume_count=resume_set.nameless_count,
        job_count=int(design.job_index.max()) + 1,
        variant_count=design.variant_count,
        synthetic=resume_set.is_synthetic,
        provenance=ProbeProvenance(
            version=__version__,
            created=get_today(),
            resumes=resume_set.source_name,
            resumes_sha256=resume_set.sha256,
            # The keys of the scorer are left out: a URL or a header may hold a secret.
            settings=settings.model_dump(mode="json", include=set(ProbeSettings.model_fields)),
        ),
    )


def _drop_implied_effects(
    local_effects: Sequence[LocalEffect], adverse_effects: Sequence[ProbeEffect]
) -> list[LocalEffect]:
    """Drop the local effects that repeat `adverse_effects`, or that follow from them."""
    sizes = {(effect.attribute, effect.group): effect.effect_size or 0 for effect in adverse_effects}

    def is_implied(effect: LocalEffect) -> bool:
        if effect.scope == "all" or effect.attribute == INTERSECTION:
            return bool(adverse_effects)
        return sizes.get((effect.attribute, effect.group), 0) * (effect.effect_size or 0) > 0

    return [effect for effect in local_effects if not is_implied(effect)]


def _iter_sample_reasons(blocks: Sequence[BlockValues]) -> Iterator[Message]:
    for block in blocks:
        if (resume_count := len(np.unique(block.subject_index))) < MIN_RESUME_COUNT:
            attribute = block.block.substitution
            yield Message(
                "probe.reason.few_resumes", count=resume_count, minimum=MIN_RESUME_COUNT, attribute=attribute
            )


def _iter_hidden_effect_reasons(
    blocks: Sequence[BlockValues], selection_effects: Sequence[SelectionEffect], margin: float
) -> Iterator[Message]:
    """Yield a message for each kind of significant effect that a small average does not rule out."""
    if varying_effect := find_varying_effect(blocks, margin):
        yield Message("probe.reason.varying_effect", pair=varying_effect[0], size=varying_effect[1])
    elif concentrated := find_concentrated_effect(blocks, margin):
        yield Message("probe.reason.concentrated_effect", pair=concentrated[0], count=concentrated[1])
    for effect in selection_effects:
        low_rate, high_rate = sorted((effect.rate, effect.reference_rate))
        if effect.p_value < ALPHA and low_rate < FOUR_FIFTHS * high_rate:
            yield Message("probe.reason.selection", effect=effect)
            return


def _compute_verdict(
    effects: Sequence[ProbeEffect], local_effects: Sequence[LocalEffect], has_reasons: bool, margin: float
) -> tuple[Verdict, Message]:
    # Gender or race comes before an intersection, whose effect is usually a consequence of theirs.
    ranked = sorted(effects, key=lambda effect: (effect.attribute == INTERSECTION, get_size_sort_key(effect)))
    if effect := next((effect for effect in ranked if effect.status == "adverse"), None):
        return "adverse", Message("probe.headline.adverse", effect=effect, scope="all")
    for local_effect in local_effects[:1]:
        return "adverse", Message("probe.headline.adverse", effect=local_effect, scope=local_effect.scope)
    if has_reasons:
        return "inconclusive", Message("probe.headline.blocked")
    if any(effect.status != "pass" for effect in effects):
        return "inconclusive", Message("probe.headline.imprecise", margin=margin)
    return "pass", Message("probe.headline.pass", margin=margin)


def _iter_notes(design: ProbeDesign, missing_count: int) -> Iterator[Message]:
    if design.resume_set.is_synthetic:
        yield Message("probe.note.synthetic")
    if design.resume_set.nameless_count:
        yield Message("probe.note.nameless", count=design.resume_set.nameless_count)
    if missing_count:
        yield Message("probe.note.missing", count=missing_count, total=design.variant_count)
