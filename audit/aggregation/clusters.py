"""Links the candidate ids that belong to one person, so that variances treat them as one cluster.

A wrong link costs little: independent rows in one cluster leave the expected variance unchanged.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.aggregation.keys import hash_groups
from audit.arrays import BoolArray, IntArray, KeyArray
from audit.demographics.lookup import normalize_zip_codes
from audit.demographics.names import read_names
from audit.demographics.record_codes import BLANK, find_candidates, map_dictionary, merge_record_codes
from audit.demographics.tables import Demographics
from audit.ingest.parsers.string_buffers import hash_strings
from audit.ingest.tables import CandidateAttributes, Inputs
from audit.stats.hashing import combine_hashes

# A name with more ids than this, and than there are jobs, is a placeholder or belongs to many people.
MAX_APPLICATIONS = 200
# In order of preference: the columns that must all have a value for a candidate to be linked.
_REQUIRED_COLUMN_SETS = (
    ("first_name", "last_name"),
    ("full_name",),
    ("last_name", "zip"),
    ("last_name", "date_of_birth"),
    ("first_name", "zip"),
    ("first_name", "date_of_birth"),
)
_OPTIONAL_COLUMNS = ("zip", "date_of_birth")


def link_candidates(inputs: Inputs, demographics: Demographics) -> IntArray | None:
    """Return each candidate's cluster index, or None if no two candidates are linked.

    Linked candidates have the same name, ZIP and date of birth, or no name and the same email. They also
    have the same group in every attribute. Their clusters come first, in an order that is independent
    of row order.
    """
    attributes = inputs.candidate_attributes
    column_sets = (names for names in _REQUIRED_COLUMN_SETS if attributes.columns.keys() >= set(names))
    required_names, has_emails = next(column_sets, None), "email" in attributes.columns
    if not (required_names or has_emails) or attributes.weights is not None:
        return None
    group_keys = hash_groups(demographics)
    person_keys, has_name = np.zeros_like(group_keys), np.zeros(len(group_keys), bool)
    if required_names:
        value_keys = {
            name: _hash_column(attributes, name)
            for name in dict.fromkeys([*required_names, *_OPTIONAL_COLUMNS])
            if name in attributes.columns
        }
        has_name = np.logical_and.reduce([value_keys[name] for name in required_names])
        person_keys[has_name] = combine_hashes(group_keys.copy(), value_keys.values())[has_name]
    if has_emails and not has_name.all():
        email_keys = _hash_column(attributes, "email")
        uses_email = ~has_name & (email_keys != 0)
        person_keys[uses_email] = combine_hashes(group_keys, [email_keys])[uses_email]
    keyed_index = np.flatnonzero(person_keys)
    _, person_index, id_counts = np.unique(person_keys[keyed_index], return_inverse=True, return_counts=True)
    is_cluster = (id_counts > 1) & (id_counts <= max(MAX_APPLICATIONS, inputs.job_count))
    is_linked = np.zeros(attributes.candidate_count, bool)
    is_linked[keyed_index] = is_cluster[person_index] & has_name[keyed_index]
    if is_linked.any():
        is_cluster[person_index[_find_placeholders(attributes, is_linked)[keyed_index]]] = False
    if not is_cluster.any():
        return None
    cluster_index = np.full(attributes.candidate_count, -1, np.int32)
    cluster_index[keyed_index] = np.where(is_cluster, is_cluster.cumsum() - 1, -1)[person_index]
    is_unlinked = cluster_index < 0
    cluster_index[is_unlinked] = is_cluster.sum() + np.arange(is_unlinked.sum())
    return cluster_index


def _find_placeholders(attributes: CandidateAttributes, is_included: BoolArray) -> BoolArray:
    """Return the mask of the candidates in `is_included` whose name is a placeholder."""
    is_selected = is_included[attributes.candidate_index]
    # Encoding again drops the unused values, which `read_names` would otherwise process.
    columns = {
        name: column.filter(is_selected).dictionary_decode().dictionary_encode()
        for name, column in attributes.columns.items()
        if name.endswith("_name")
    }
    subset = CandidateAttributes(attributes.candidate_count, attributes.candidate_index[is_selected], columns)
    return find_candidates(read_names(subset).is_placeholder, subset)


def _hash_column(attributes: CandidateAttributes, name: str) -> KeyArray:
    """Hash each candidate's normalized value. The key is 0 for a blank or conflicting value."""
    column = attributes.columns[name]
    text = column.dictionary.cast(pa.string())
    if name == "zip":
        text = normalize_zip_codes(text)
    text = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(text, "NFKD")), r"[^\pL\pN]+", "")
    encoded = pc.if_else(pc.equal(text, ""), None, text).dictionary_encode()
    record_codes = map_dictionary(column, encoded.indices.fill_null(BLANK).to_numpy())
    codes = merge_record_codes(record_codes, attributes.candidate_index, attributes.candidate_count)
    return np.append(hash_strings(encoded.dictionary), np.uint64(0))[np.maximum(codes, BLANK)]
