from concurrent.futures import ThreadPoolExecutor

import pytest

from fsevo import InputError
from fsevo.runs.directory import (
    FORMAT_VERSION,
    RunDirectory,
    claim_directory,
    lock_directory,
    write_atomically,
    write_json,
)


def test_write_atomically_keeps_old_file_on_failure(tmp_path):
    (path := tmp_path / "result.json").write_text("old")
    with pytest.raises(ZeroDivisionError), write_atomically(path) as temporary_path:
        temporary_path.write_text("half")
        raise ZeroDivisionError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_concurrent_claims_get_distinct_directories(tmp_path):
    def claim_path(_):
        with claim_directory(tmp_path / "now", allows_suffix=True) as path:
            return path

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(claim_path, range(24)))) == 24


def test_claim_directory_rejects_locked_directory(tmp_path):
    with (
        lock_directory(tmp_path),
        pytest.raises(InputError, match="Another fsevo"),
        claim_directory(tmp_path),
    ):
        pass
    with claim_directory(tmp_path) as path:
        assert path == tmp_path


def test_claim_directory_rejects_existing_output_file(tmp_path):
    (tmp_path / "selected.csv").touch()
    with pytest.raises(InputError, match=r"selected\.csv"), claim_directory(tmp_path):
        pass


def test_result_rejects_newer_format(tmp_path):
    write_json(tmp_path / "result.json", {"format_version": FORMAT_VERSION + 1})
    with pytest.raises(InputError, match="newer fsevo"):
        RunDirectory(tmp_path).read_result()


def test_result_names_damaged_file(tmp_path):
    (tmp_path / "result.json").write_text('{"format_')
    with pytest.raises(InputError, match=r"result\.json can't be read"):
        RunDirectory(tmp_path).read_result()
