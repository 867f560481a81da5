"""Builds the result model of each group in a sample, with small-cell suppression."""

from dataclasses import dataclass
from typing import Any

from audit.aggregation.rates import RATE_NAMES, Count, RateName
from audit.constants import MIN_GROUP_SIZE
from audit.impact.auditor_statistics import compute_auditor_statistics
from audit.impact.comparisons import PairComparison
from audit.impact.models import Group, Rate, StratifiedComparison, UnknownGroup, Verdict
from audit.impact.rate_comparisons import Comparisons, RateComparison, drop_duplicate_rates
from audit.impact.samples import GroupCounts, Sample
from audit.impact.sensitivity import RaceRates, compute_missing_group_bounds
from audit.impact.significance import SignificanceCriterion
from audit.record import Message

SUPPRESSED_RATES = dict.fromkeys(RATE_NAMES, Rate(reason=Message("terms.suppressed")))


@dataclass(frozen=True)
class GroupResultBuilder:
    """Converts the `GroupCounts` of `sample` to `Group` and `UnknownGroup` models."""

    sample: Sample
    comparisons: Comparisons
    criterion: SignificanceCriterion
    race_rates: RaceRates | None

    @property
    def fairness_reason(self) -> str | None:
        """Why the groups have no fairness ratio, or None if they have one."""
        if not self.comparisons["shortlist"].is_measured:
            return self.comparisons["shortlist"].metadata.reason
        if len(self.sample.groups) < 2:
            return Message("impact.undefined.too_few_groups")
        return (
            None if self.sample.sum_count(Count.SHORTLISTED) else Message("impact.undefined.empty_shortlist")
        )

    def build_groups(self) -> tuple[Group, ...]:
        large_names = {group.name for group in self.sample.large_groups}
        return tuple(self._build_group(group, group.name in large_names) for group in self.sample.all_groups)

    def build_unknown_group(self) -> UnknownGroup:
        unknown = self.sample.unknown
        total_pool_size = unknown.pool_size + sum(group.pool_size for group in self.sample.all_groups)
        size_fields = self._get_size_fields(unknown)
        size_fields["share"] = unknown.pool_size / max(total_pool_size, 1)
        if unknown.candidate_count < MIN_GROUP_SIZE:
            return UnknownGroup(**size_fields, rates=SUPPRESSED_RATES)
        reason = Message("impact.undefined.unknown_group")
        rates = {
            rate: Rate(
                **self._get_proportion_fields(unknown, rate),
                reason=reason if comparison.is_measured else comparison.metadata.reason,
            )
            for rate, comparison in self.comparisons.items()
        }
        return UnknownGroup(**size_fields, **self._get_outcome_fields(unknown), rates=rates)

    def _build_group(self, group: GroupCounts, is_large: bool) -> Group:
        size_fields = self._get_size_fields(group)
        if group.candidate_count < MIN_GROUP_SIZE:
            return Group(group=group.name, **size_fields, withheld=True, rates=SUPPRESSED_RATES)
        shortlist_size = self.sample.sum_count(Count.SHORTLISTED)
        pool_share = group.pool_size / max(self.sample.sum_count(Count.POOL), 1)
        top_k_share = group.counts[Count.SHORTLISTED] / shortlist_size if shortlist_size else None
        distinct_rates = {
            comparison.rate: self._build_rate(group, comparison)
            for comparison in drop_duplicate_rates(self.comparisons)
        }
        return Group(
            group=group.name,
            **size_fields,
            **self._get_outcome_fields(group),
            large=is_large,
            inferred=group.inferred_count,
            pool_share=None if size_fields["pool"] is None else pool_share,
            top_k_share=top_k_share,
            fairness_ratio=None if self.fairness_reason or top_k_share is None else top_k_share / pool_share,
            rates={rate: distinct_rates[comparison.rate] for rate, comparison in self.comparisons.items()},
        )

    def _get_size_fields(self, group: GroupCounts) -> dict[str, Any]:
        pool_size = None if self.sample.dataset.pool == "unknown" else group.pool_size
        return {"candidates": group.candidate_count, "pool": pool_size}

    def _get_outcome_fields(self, group: GroupCounts) -> dict[str, Any]:
        shortlisted_count = group.counts[Count.SHORTLISTED]
        badge_counts = dict(zip(self.sample.dataset.badges, group.counts[Count.FIRST_BADGE :], strict=True))
        badge_shares = None
        if shortlisted_count:
            badge_shares = {badge: count / shortlisted_count for badge, count in badge_counts.items()}
        return {
            "not_scored": group.counts[Count.NOT_SCORED],
            "shortlisted": shortlisted_count,
            "badges": badge_counts,
            "badge_shares": badge_shares,
        }

    def _get_proportion_fields(self, group: GroupCounts, rate: RateName) -> dict[str, Any]:
        if not self.comparisons[rate].is_measured:
            return {}
        proportion = group.get_proportion(rate)
        return {
            "rate": proportion.rate if proportion.trials else None,
            "successes": proportion.successes,
            "trials": proportion.trials,
            "design_effect": proportion.design_effect,
        }

    def _build_rate(self, group: GroupCounts, comparison: RateComparison) -> Rate:
        rate, reference = comparison.rate, comparison.metadata.reference
        fields = self._get_proportion_fields(group, rate)
        if reference is None or not group.get_trials(rate):
            return Rate(**fields, reason=comparison.metadata.reason or Message("impact.undefined.no_trials"))
        pairs = comparison.get_pairs(group)
        if (expected_successes := self.sample.expected_successes[rate].get(group.name)) is not None:
            # The exact value is a weighted sum of the jobs' successes, so it could reveal a small job's.
            fields["expected_successes"] = round(expected_successes)
        fields["lowest_within_jobs"] = min(
            filter(None, map(self._compare_within_jobs, pairs)),
            key=lambda within_jobs: (within_jobs.status != "adverse", within_jobs.ratio),
            default=None,
        )
        pair = comparison.get_pair(group, reference)
        if pair is None:  # the group is the reference
            return Rate(**fields, impact_ratio=1.0, meets_four_fifths=True, status="pass")
        status: Verdict = "pass" if pair.is_pass else "inconclusive"
        return Rate(
            **fields,
            impact_ratio=pair.ratio,
            interval=pair.interval,
            meets_four_fifths=not pair.is_below_four_fifths,
            status="adverse" if any(map(self.criterion.is_adverse_pooled, pairs)) else status,
            p_value=pair.p_value,
            within_jobs=self._compare_within_jobs(pair),
            auditor=compute_auditor_statistics(pair.group, pair.reference),
            race_estimates=self.race_rates.build_estimates(rate, group.name, reference)
            if self.race_rates
            else None,
            unknown_doubt=compute_missing_group_bounds(
                pair.group, pair.reference, self.sample.unknown.get_proportion(rate)
            ),
        )

    def _compare_within_jobs(self, pair: PairComparison) -> StratifiedComparison | None:
        return self.criterion.build_stratified_comparison(pair) if self.sample.kind == "raw" else None
