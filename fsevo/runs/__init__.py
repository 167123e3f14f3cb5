"""Start, resume, predict with and compare runs, each of which is stored in a run directory."""

from fsevo.runs.directory import RunDirectory

# These import Hydra and scikit-learn, which `fsevo --help` should not wait for.
lazy from fsevo.runs.prediction import Predictions, predict_file
lazy from fsevo.runs.runner import resume_run, start_run

__all__ = ["Predictions", "RunDirectory", "predict_file", "resume_run", "start_run"]
