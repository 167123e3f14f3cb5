import pytest

from fsevo import InputError


def test_load_dataset_matches_test_columns_by_name(
    table, load_content, write_file, assert_matches_frame
):
    test = table[::3]
    shuffled = test.iloc[:, ::-1].rename(columns=str.upper).assign(extra="x")
    shuffled = shuffled.assign(CLASS=test["class"].str.title(), SITE=test["site"].str.lower())
    path = write_file(shuffled.to_csv(index=False, sep=";", decimal=","), "test.csv")
    assert_matches_frame(load_content(table, test_path=path).test, test)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda test: test.drop(columns="age"), "lacks 1 column.*'age'"),
        (lambda test: test.drop(columns="class"), "no values of the target"),
        (lambda test: test.assign(**{"class": "benign"}), "'benign', which is none"),
        (lambda test: test.assign(age="old"), "row 2, column 'age'"),
    ],
)
def test_load_dataset_rejects_incompatible_test_file(
    transform, message, table, load_content, write_file
):
    with pytest.raises(InputError, match=message):
        load_content(table, test_path=write_file(transform(table), "test.csv"))


def test_load_dataset_rejects_rescaled_test_file_if_check_scale(table, load_content, write_file):
    path = write_file(table.assign(income=table["income"] / 1000), "test.csv")
    with pytest.raises(InputError, match=r"1 column: 'income'.*data\.check_scale=false"):
        load_content(table, test_path=path)
    assert len(load_content(table, test_path=path, check_scale=False).test.y) == 40


def test_load_dataset_keeps_test_sample_listed_in_skip_rows(table, load_content, write_file):
    assert (
        len(load_content(table, skip_rows=[2], test_path=write_file(table, "test.csv")).test.y)
        == 40
    )


def test_load_dataset_rejects_headerless_test_file_with_other_columns(
    table, load_content, write_file
):
    text = table.to_csv(index=False, header=False)
    path = write_file(
        table.drop(columns=["dose", "age"]).to_csv(index=False, header=False), "test.csv"
    )
    with pytest.raises(InputError, match="needs the training file's columns"):
        load_content(text, header=False, target="-1", test_path=path)
