import pytest


@pytest.fixture
def assert_matches_frame():
    def assert_matches_frame(dataset, frame):
        assert dataset.X.to_dict("list") == frame.iloc[:, :-1].to_dict("list")
        assert dataset.X.columns.tolist() == frame.columns[:-1].tolist()
        assert dataset.y.tolist() == frame.iloc[:, -1].tolist()

    return assert_matches_frame
