"""Every column is used, listed as unused, or an error."""

import numpy as np
import pandas as pd
import pytest

from audit.config.source import Source
from audit.ingest.sampling import SAMPLE_ROWS
from tests.ingest.helpers import get_error_message, read_valid

ROW_COUNT = 60


def make_table(row_count=ROW_COUNT, **columns):
    """Return a scores table. Each of `columns` is a list of values to repeat."""
    columns = {"badge": ["HOT", "COLD", "COLD"], "last_name": ["Lee"]} | columns
    repeated = {header: np.resize(np.array(values, object), row_count) for header, values in columns.items()}
    return pd.DataFrame({"candidate_id": [f"c{index}" for index in range(row_count)], **repeated})


def list_unused(*tables, **settings):
    return [record.unused_columns for record in read_valid(*tables, **settings).inputs.records]


@pytest.mark.parametrize(
    ("header", "values", "expected_remedy"),
    [
        ("Q7", ["Male", "Female", "Decline To Self Identify", None], "gender = "),
        ("field_12", ["M", "F"], "gender = "),
        ("answer", ["Woman", "Man", "Non-binary", "Self-described"], "gender = "),
        ("gender_id", [1, 2, 3], "gender = "),
        ("is_female", [True, False], "gender = "),
        ("Q8", ["White", "Black or African American", "Hispanic or Latino", "Asian"], "race = "),
        ("Q8", ["White_United_States_of_America", "TWO_OR_MORE_RACES"], "race = "),
        ("Q9", ["Hispanic or Latino", "Not Hispanic or Latino"], "hispanic = "),
        ("Q9", ["Yes, Hispanic or Latino", "No, not Hispanic"], "hispanic = "),
        ("Q9. Do you consider yourself Latino or Hispanic?", ["Yes", "No", None], "hispanic = "),
        ("ethnicity_ind", ["Y", "N"], "hispanic = "),
        ("URM", [0, 1], 'attributes = ["URM"]'),
        ("eeo.isMinority", ["Y", "N", "U"], "attributes = "),
        ("Person of Color?", ["Yes", "No"], "attributes = "),
        ("Q4", ["Minority", "Non-minority"], "attributes = "),
        ("is_black", [0, 1], 'attributes = ["is_black"]'),
        ("race_asian", [True, False], "attributes = "),
        ("Black or African American", ["X", None], "into one race column. "),
        ("counts", [5, 45], 'columns = { count = "counts" }'),
        ("Sample Weight", [0.5, 1.5], "columns = { count = "),
        ("FREQ", [3], "columns = { count = "),
        ("model_version", ["4.2", "4.2", "5.0"], '"model_version" = "4.2"'),
        ("meta.modelName", ["ranker-a", "ranker-b"], "filter = "),
        ("Experiment Arm", ["A", "B"], "filter = "),
        ("channel", ["shadow", "shadow", "production"], '"channel" = "production"'),
        ("is_shadow", [True, None], '"is_shadow" = false'),
        ("is_production", [1, 0], '"is_production" = true'),
        ("Test Candidate?", ["No", "Yes"], "= false"),
        ("_fivetran_deleted", [False, True], "= false"),
        ("remote_was_deleted", ["false", "true"], "= false"),
        ("_ab_cdc_deleted_at", [None, "2026-01-05"], "= false"),
        ("Record Status", ["Active", "Deleted"], "filter = "),
        ("Customer", ["Acme", "Globex"], "tenant = "),
        ("client_id", [17, 23], "tenant = "),
        ("cust_id", [17, 23], "tenant = "),
        ("Equal Employment Opportunity Gender", ["M", "F"], "gender = "),
        ("Job Seeker Sex Code", [1, 2], "gender = "),
        ("Our company is required to ask. What is your gender?", ["Male", "Female"], "gender = "),
        ("SEXCD", [1, 2], "gender = "),
        ("Q1", ["GENDER_MALE", "GENDER_FEMALE"], "gender = "),
        ("HISP_FLAG", ["Y", "N"], "hispanic = "),
        ("ethnicity_code", ["H", "N"], "hispanic = "),
        ("Q9", ["Mexican", "Not Hispanic", "Cuban"], "hispanic = "),
        ("resume_ranker_version", ["a", "b"], "filter = "),
        ("version", [1, 2], "filter = "),
        ("lane", ["4.2", "5.0-shadow"], "filter = "),
        ("env", ["prod", "dev"], '"env" = "prod"'),
        ("DELETED_IND", ["Y", "N"], "= false"),
        ("weight", [0.5, 1.5, 60], "appears to be a count"),
    ],
)
def test_relevant_column_is_an_error_until_ignored(header, values, expected_remedy):
    table = make_table(**{header: values})
    message = get_error_message(table)
    assert f"the column '{header}'" in message and expected_remedy in message and "Globex" not in message
    assert list_unused(table, ignore=[header.upper()]) == [(header,)]


ORDINARY_COLUMNS = {
    "priors_count": [0, 3, 7],
    "notes": ["Strong male lead in a play", "Called twice", "White paper author", "No show", "Relocating"],
    "source": ["LinkedIn", "Referral", "Indeed", "Latinos in Tech"],
    "Recruiter Gender": ["Male", "Female"],
    "interviewer.race": ["White", "Asian"],
    "Hiring Manager : Full Name: First Last": ["Ann Lee", "Bo Kim"],
    "predicted_gender": ["M", "F"],
    "Current Company": ["Acme", "Globex"],
    "company": ["A", "B"],
    "test": [61.5, 80],
    "Test Result": ["Pass", "Fail"],
    "shirt": ["S", "M", "L"],
    "grade": ["A", "B", "C", "F"],
    "Work Model": ["Remote", "Hybrid"],
    "resume.version": [1, 2],
    "Department": ["Production", "Sales", "Test"],
    "Number of Applicants": [120, 45],
    "frequency": ["Weekly", "Monthly"],
    "counts": [1],
    "is_deleted": [False],
    "Customer": ["Acme", "ACME"],
    "status": ["Active", "Rejected"],
    "school.name": ["MIT", "Howard"],
    "job.country": ["US", "CA"],
    "version": [1, 2, 3],
    "weight": [61.5, 80, 102],
    "test_score": [1, 0],
    "Team": ["Production", "Test"],
    "skills.customer": [1, 2],
    "resume.deleted": [True, False],
    "school.rank": [4, 9],
    "credit.score": [640, 700],
    "phone.country_code": [1, 44],
    "mgr_gender": ["M", "F"],
    "Gender Source": ["form", "import"],
    "Hispanic Serving Institution": ["Yes", "No"],
    "Minority Serving Institution": ["Yes", "No"],
    "Black Belt": ["Yes", "No"],
    "pct_minority": [0.2, 0.4],
    "Title": ["Mr", "Ms", "Dr"],
}


def test_ordinary_columns_are_listed_in_both_tables():
    table = make_table(**ORDINARY_COLUMNS)
    assert list_unused(table, table.drop(columns="badge")) == [tuple(ORDINARY_COLUMNS)] * 2


@pytest.mark.parametrize(
    ("columns", "is_error"),
    [
        ({"gender": ["F", "M"], "Q7": ["Female", "Male"]}, False),
        ({"gender": ["F", "M", None], "Q7": ["Female", "Male", "Female"]}, True),
        ({"gender": ["F", "M", "Declined"], "Q7": ["Female", "Male", "Female"]}, False),
        ({"gender": ["F", "M", None], "charge_degree": ["F", "M"]}, False),
        ({"gender": ["F", "M"], "gender_id": [2, 1]}, False),
        ({"race": ["Black", "White"], "URM": [1, 0]}, False),
        ({"race": ["Hispanic", "White"], "Q9": ["Hispanic", "Not Hispanic"]}, False),
        ({"race": ["White"], "Q9": ["Hispanic", "Not Hispanic"]}, True),
        ({"race": ["White", "Asian"], "Q8": ["White", "Asian", "Hispanic", "Asian"]}, True),
        ({"Ethnicity": ["Hispanic", "Not Hispanic", "Not Hispanic"], "Q8": ["White", "Asian"]}, True),
    ],
)
def test_second_answer_column_is_an_error_only_if_it_adds_answers(columns, is_error):
    table, header = make_table(**columns), list(columns)[-1]
    if is_error:
        assert f"the column '{header}'" in get_error_message(table)
    else:
        assert list_unused(table) == [(header,)]


@pytest.mark.parametrize(
    ("header", "early_value", "late_values"),
    [
        ("model_version", "4.2", ["5.0"]),
        ("Customer", "Acme", ["Globex"]),
        ("is_test", "0", ["1"]),
        ("n", "1", ["40"]),
        ("Q7", None, ["Female", "Male"]),
        ("Q7", "legacy", ["Female", "Male"]),
        ("lane", "production", ["shadow"]),
    ],
)
def test_value_after_the_sample_is_found(tmp_path, header, early_value, late_values):
    table = make_table(3 * SAMPLE_ROWS, **{header: [early_value]})
    table.loc[len(table) - len(late_values) :, header] = late_values
    table.to_csv(tmp_path / "all.csv", index=False)
    assert f"the column '{header}'" in get_error_message(tmp_path / "all.csv")


def test_column_of_a_later_file_is_accounted_for(tmp_path):
    make_table().to_csv(tmp_path / "1.csv", index=False)
    make_table(age=[30, 50], Q7=["Male", "Female"]).to_parquet(tmp_path / "2.parquet")
    assert "the column 'Q7'" in get_error_message(tmp_path)
    assert list_unused(tmp_path, ignore="Q7") == [("age", "Q7")]


def test_only_audited_rows_are_judged():
    table = make_table(tenant=["a", "b"], model_version=["1", "2"], is_test=[0, 0, 0, 1])
    assert len(read_valid(table, tenant="a", is_shared=True).rows) == ROW_COUNT // 2
    table = make_table(scored_at=["2026-01-05", "2026-06-05"], model_version=["1", "2"])
    assert len(read_valid(table, window={"from": "2026-04-01"}).rows) == ROW_COUNT // 2


def test_frequency_table_is_detected_under_any_header():
    table = pd.DataFrame({"gender": [*"FFMM"], "badge": ["HOT", "COLD"] * 2, "Anzahl": [5, 45, 25, 25]})
    assert "the column 'Anzahl' appears to be a count" in get_error_message(table)
    assert list_unused(pd.concat([table, table])) == [("Anzahl",)]


def test_row_numbers_are_not_counts():
    table = make_table(row=range(ROW_COUNT), Applicants=[3, 9]).drop(columns="candidate_id")
    assert "the column 'Applicants'" in get_error_message(table)
    assert list_unused(table, ignore="Applicants") == [("row", "Applicants")]


def test_empty_header_in_columns_declares_that_there_is_none():
    table = make_table(gender=["F", "M"], Ethnicity=["Hispanic", "White"], model_version=["1", "2"])
    columns = dict.fromkeys(("gender", "race", "hispanic", "model_version"), "")
    assert list_unused(table, columns=columns) == [("gender", "Ethnicity", "model_version")]


def test_columns_without_a_printable_header_are_listed_by_position(write_file):
    path = write_file("badge,gender,,a@example.com,x,x,\nHOT,F,1,2,3,4,\n")
    assert list_unused(path) == [("column 3", "column 4", "x", "x (column 6)")]
    headerless_path = write_file("Ann,Garcia,F,HOT\nBo,Lee,M,COLD\n", "headerless.csv")
    assert list_unused(headerless_path, columns={"badge": "HOT", "gender": "F"}) == [("column 1", "column 2")]


def test_answer_in_a_headerless_table_is_not_taken_for_a_header(write_file):
    candidates_path = write_file("c1,Garcia,Hispanic or Latino,Veteran\nc2,Lee,Asian,No\n", "c.csv")
    message = get_error_message(make_table(), candidates_path)
    assert "does not look like a header" in message and "Garcia" not in message


def test_shared_source_makes_any_column_of_tenants_an_error(tmp_path):
    make_table(Company=["Acme", "Globex"], Site=["north", "south"]).to_csv(tmp_path / "s.csv", index=False)
    assert list_unused(tmp_path / "s.csv", tenant="north") == [("Company", "Site")]
    message = get_error_message(Source(path=str(tmp_path / "s.csv"), shared=True), tenant="north")
    assert "the column 'Company'" in message and "the column 'Site'" in message
    make_table(Customer=["a", "b", "b"], Company=["Acme", "Globex"]).to_csv(tmp_path / "s.csv", index=False)
    source = Source(path=str(tmp_path / "s.csv"), shared=True)
    assert list_unused(source, tenant="b", filter={"Customer": "b"}) == [("Company",)]


@pytest.mark.parametrize(
    ("name", "header", "values"),
    [("full_name", "Name", ["Software Engineer", "Line Cook"]), ("age", "age", [21, 45])],
)
def test_column_with_one_value_per_job_describes_the_job(name, header, values):
    table = make_table(job_id=["a", "b"], gender=["F", "F", "M"], **{header: values}).drop(
        columns="last_name"
    )
    assert list_unused(table) == [(header,)]
    assert list_unused(table, columns={name: header}) == [()]
    names_or_ages = np.resize({"Name": ["Ann Lee", "Bo Kim"], "age": [21, 45]}[header], ROW_COUNT)
    assert list_unused(table.assign(job_id=sorted(table.job_id), **{header: names_or_ages})) == [()]


JOB_TITLES = ["Senior Data Analyst", "Line Cook", "Nurse (Nights)"]


def test_job_titles_are_not_read_as_candidate_names():
    table = make_table(job_id=["a"], gender=["F", "M"], Name=JOB_TITLES).drop(columns="last_name")
    assert list_unused(table) == [("Name",)]
    assert list_unused(table.assign(Name="Ann Baker, Data Analyst")) == [()]


@pytest.mark.parametrize("header", ["Name", "title"])
@pytest.mark.parametrize("name_column", ["last_name", "first_name"])
def test_job_titles_without_a_job_id_are_an_error(header, name_column):
    table = make_table(**{header: JOB_TITLES}).rename(columns={"last_name": name_column})
    assert f"no job_id column, but '{header}' may be it" in get_error_message(table)
    assert len(read_valid(table, columns={"job_id": header}).inputs.job_ids) == len(JOB_TITLES)
    assert list_unused(table, columns={"job_id": ""}) == list_unused(table, ignore=header) == [(header,)]


def test_table_with_a_column_for_each_count_gets_the_required_layout():
    table = pd.DataFrame({"Gender": ["F", "M"], "Applicants": [90, 80], "Selected": [20, 30]})
    assert "one row for each group and decision" in get_error_message(table)
    assert "reshaped" not in get_error_message(table.drop(columns="Applicants"))
