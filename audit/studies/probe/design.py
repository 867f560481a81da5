"""The experimental design: which variants of each résumé are scored, and in which order."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations, product

import numpy as np
import pandas as pd

from audit.arrays import FloatArray, IntArray
from audit.config.probe import SCORER_COLUMNS, ProbeSettings
from audit.constants import INTERSECTION
from audit.errors import AuditError
from audit.scoring.identity import fill_template
from audit.stats.hashing import derive_keys
from audit.studies.probe.names import CELLS, GENDERS, RACES, draw_identities
from audit.studies.probe.resumes import ResumeSet


@dataclass(frozen=True)
class Contrast:
    attribute: str
    group: str
    reference: str
    weights: FloatArray  # by condition: positive for `group`, negative for `reference`
    is_primary: bool  # whether `reference` is the attribute's reference group


@dataclass(frozen=True)
class Block:
    """The variants that differ in the name, or in the text of one substitution."""

    substitution: str | None
    groups: dict[str, tuple[str, ...]]  # by attribute, the group of each condition; the reference is first
    resume_index: IntArray  # by row
    identity_index: IntArray  # shape (rows, conditions, replicates)

    def iter_contrasts(self) -> Iterator[Contrast]:
        """Yield a contrast for each pair of an attribute's groups."""
        for attribute, groups in self.groups.items():
            weights = {group: (np.array(groups) == group) / groups.count(group) for group in groups}
            for reference, group in combinations(weights, 2):
                difference = weights[group] - weights[reference]
                yield Contrast(attribute, group, reference, difference, reference == groups[0])


class ProbeDesign:
    """A variant's index counts through the blocks in order, and through each block's `identity_index`."""

    def __init__(self, resume_set: ResumeSet, settings: ProbeSettings) -> None:
        self.resume_set, self.settings = resume_set, settings
        self.identities = draw_identities(settings.names_per_group, settings.seed)
        resumes = resume_set.resumes
        # One text under several jobs is one cluster. A job without an id is identified by its text.
        self.subject_index = _encode_values([resume.template for resume in resumes])
        self.job_index = _encode_values([resume.job_id or f"\0{resume.job_text}" for resume in resumes])
        name_block = self._build_name_block()
        self.blocks = [name_block, *map(self._build_substitution_block, settings.substitutions)]
        self._offsets = [0, *accumulate(block.identity_index.size for block in self.blocks)]
        self.variant_count = self._offsets[-1]

    @cached_property
    def scoring_order(self) -> IntArray:
        """The variant indices, shuffled so that a row's position shows neither its group nor its résumé."""
        return self._shuffle_indices(self.variant_count, "scoring order")

    @cached_property
    def variant_ids(self) -> list[str]:
        """An opaque id for each variant. It changes with anything that changes the text of any variant."""
        design = [
            self.resume_set.sha256,
            [[identity.first_name, identity.last_name] for identity in self.identities],
            self.settings.model_dump(mode="json", include={"substitutions", "seed"}),
        ]
        digest = hashlib.sha256(json.dumps(design).encode()).hexdigest()
        # The prefix stops a spreadsheet from reading an id as a number.
        return [
            f"v{hashlib.sha256(f'{digest} {index}'.encode()).hexdigest()[:16]}"
            for index in range(self.variant_count)
        ]

    def iter_batches(self, batch_size: int) -> Iterator[tuple[IntArray, pd.DataFrame]]:
        """Yield variant indices in `scoring_order`, with their rows for a scorer."""
        for start in range(0, self.variant_count, batch_size):
            indices = self.scoring_order[start : start + batch_size]
            yield indices, pd.DataFrame(map(self._build_row, indices), columns=SCORER_COLUMNS)

    def split_scores(self, scores: FloatArray) -> list[FloatArray]:
        """Return `scores`, which are indexed by variant, in the shape of each block."""
        parts = np.split(scores, self._offsets[1:-1])
        return [
            part.reshape(block.identity_index.shape) for block, part in zip(self.blocks, parts, strict=True)
        ]

    def _build_row(self, variant_index: int) -> tuple[str, ...]:
        block_index = int(np.searchsorted(self._offsets, variant_index, "right")) - 1
        block = self.blocks[block_index]
        position = np.unravel_index(variant_index - self._offsets[block_index], block.identity_index.shape)
        row_index, condition_index, replicate_index = map(int, position)
        resume = self.resume_set.resumes[block.resume_index[row_index]]
        identity, template = self.identities[block.identity_index[position]], resume.template
        for attribute, placeholder in self.settings.placeholders.items():
            substitution = self.settings.substitutions[attribute]
            is_varied = attribute == block.substitution
            texts = substitution.groups[substitution.ordered_groups[condition_index if is_varied else 0]]
            text_index = block.resume_index[row_index] + (replicate_index if is_varied else 0)
            template = template.replace(placeholder, texts[text_index % len(texts)])
        text = fill_template(template, identity)
        return text, resume.job_text, identity.first_name, identity.last_name, resume.job_id

    def _build_name_block(self) -> Block:
        """Give each résumé an even number of names from each cell, enough that every name is used.

        Even replicates draw on one half of a cell's names, and odd replicates on the other half.
        """
        resume_count, name_count = len(self.resume_set.resumes), self.settings.names_per_group
        pair_count = math.ceil(name_count / (2 * resume_count))
        identity_index = np.empty((resume_count, len(CELLS), 2 * pair_count), np.int64)
        for cell_index, half in product(range(len(CELLS)), (0, 1)):
            names = cell_index * name_count + np.arange(half, name_count, 2)
            order = self._shuffle_indices(resume_count * pair_count, f"names {cell_index} {half}")
            identity_index[:, cell_index, half::2] = names[order % len(names)].reshape(resume_count, -1)
        groups = {
            "gender": tuple(gender for gender in GENDERS for _ in RACES),
            "race": RACES * len(GENDERS),
            INTERSECTION: tuple(f"{race} {gender}" for gender, race in CELLS),
        }
        return Block(None, groups, np.arange(resume_count), identity_index)

    def _build_substitution_block(self, attribute: str) -> Block:
        """Each résumé is scored under two names from any cell, which stay the same across the groups."""
        placeholder = self.settings.placeholders[attribute]
        resume_index = np.flatnonzero([placeholder in resume.template for resume in self.resume_set.resumes])
        if not len(resume_index):
            raise AuditError(
                f"substitutions.{attribute}: no resume_text contains '{placeholder}'. Add it to the "
                "résumés, or set 'placeholder' to the text to replace."
            )
        groups = self.settings.substitutions[attribute].ordered_groups
        names = np.resize(self._shuffle_indices(len(self.identities), attribute), (len(resume_index), 1, 2))
        return Block(attribute, {attribute: groups}, resume_index, names.repeat(len(groups), axis=1))

    def _shuffle_indices(self, count: int, purpose: str) -> IntArray:
        return np.argsort(
            derive_keys(np.arange(count, dtype=np.uint64), self.settings.seed, f"probe {purpose}")
        )


def _encode_values(values: Sequence[str]) -> IntArray:
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values])
