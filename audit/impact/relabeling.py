"""Replaces the user-defined names in an analysis, for pseudonymization and for truncation."""

from collections.abc import Callable

from audit.aggregation.models import DatasetSummary
from audit.constants import DEMOGRAPHIC_ATTRIBUTES
from audit.impact.descriptions import describe_finding, describe_reason
from audit.impact.finding_models import Finding, Reason
from audit.impact.models import Analysis, Group, Rate, UnknownGroup
from audit.impact.samples import StratumType
from audit.record import Record

type Rename = Callable[[str], str]


def relabel_dataset(dataset: DatasetSummary, rename: Rename) -> DatasetSummary:
    """Return `dataset` with `rename` applied to the badge names."""
    return _rename_fields(dataset, rename, "badges", "positive")


def relabel_analysis(
    analysis: Analysis,
    dataset: DatasetSummary,
    rename: Rename,
    stratum_type: StratumType = "job",
    *,
    rename_group: Rename | None = None,
    rename_stratum: Rename | None = None,
) -> Analysis:
    """Return `analysis` with its names replaced, and the `text` of findings and reasons rebuilt as messages.

    Args:
        analysis: An analysis with resolved text. Its findings and reasons keep their order.
        dataset: The summary with the original badge names. `describe_headline` needs `relabel_dataset` of it.
        rename: Maps the name of a group, stratum or badge, or the display name of a custom attribute.
        stratum_type: "tenant" for an analysis of a portfolio's totals.
        rename_group: Overrides `rename` for groups.
        rename_stratum: Overrides `rename` for jobs and job categories.
    """
    rename_group, rename_stratum = rename_group or rename, rename_stratum or rename
    dataset = relabel_dataset(dataset, rename)
    attribute, display_name = analysis.attribute, analysis.attribute.replace("_", " ")
    if attribute not in DEMOGRAPHIC_ATTRIBUTES and rename(display_name) != display_name:
        attribute = rename(display_name)

    def relabel_finding(finding: Finding) -> Finding:
        finding = _rename_fields(
            _rename_fields(finding, rename_group, "group", "against"), rename_stratum, "places"
        )
        return describe_finding(finding.model_copy(update={"attribute": attribute}), dataset, stratum_type)

    def relabel_rate(rate: Rate) -> Rate:
        comparisons = {"within_jobs": rate.within_jobs, "lowest_within_jobs": rate.lowest_within_jobs}
        return rate.model_copy(
            update={
                key: _rename_fields(value, rename_group, "against")
                for key, value in comparisons.items()
                if value
            }
        )

    def relabel_outcomes[G: (Group, UnknownGroup)](group: G) -> G:
        rates = {name: relabel_rate(rate) for name, rate in group.rates.items()}
        return _rename_fields(group, rename, "badges", "badge_shares").model_copy(update={"rates": rates})

    findings = tuple(map(relabel_finding, analysis.findings))
    finding_texts = {old.text: new.text for old, new in zip(analysis.findings, findings, strict=True)}

    def relabel_reason(reason: Reason) -> Reason:
        detail = reason.detail and _rename_fields(reason.detail, rename_group, "group", "against", "subgroup")
        if detail and detail.scope != "weeks":
            detail = _rename_fields(detail, rename_stratum, "places")
        text = finding_texts.get(reason.text)
        if text is None and detail is not None:
            text = describe_reason(reason.code, detail, attribute, dataset, stratum_type)
        return reason.model_copy(update={"detail": detail, "text": text or reason.text})

    return _rename_fields(
        analysis, rename_group, "unrecognised_labels", "cleared_groups", "withheld_labels"
    ).model_copy(
        update={
            "attribute": attribute,
            "findings": findings,
            "reasons": tuple(map(relabel_reason, analysis.reasons)),
            "measures": {
                rate: _rename_fields(metadata, rename_group, "reference")
                for rate, metadata in analysis.measures.items()
            },
            "groups": tuple(
                _rename_fields(relabel_outcomes(group), rename_group, "group") for group in analysis.groups
            ),
            "unknown": relabel_outcomes(analysis.unknown),
            "balancing": analysis.balancing and _rename_fields(analysis.balancing, rename_group, "left_out"),
        }
    )


def _rename_fields[R: Record](record: R, rename: Rename, *field_names: str) -> R:
    """Apply `rename` to each named field: a string, the items of a tuple, or the keys of a dictionary."""
    changes: dict[str, object] = {}
    for field_name in field_names:
        match getattr(record, field_name):
            case str(name):
                changes[field_name] = rename(name)
            case tuple(names):
                changes[field_name] = tuple(map(rename, names))
            case dict(values):
                changes[field_name] = {rename(name): value for name, value in values.items()}
    return record.model_copy(update=changes)
