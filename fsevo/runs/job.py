"""One run: validate its settings against its data, then search, assess and save."""

import logging
import time
from dataclasses import replace
from functools import cached_property
from typing import Any, TextIO

import pandas as pd
from sklearn.pipeline import make_pipeline

from fsevo.assessment import Assessment, assess, split
from fsevo.core.errors import InputError
from fsevo.io import FileDataset
from fsevo.runs import directory as files
from fsevo.runs import factory
from fsevo.runs.directory import RunDirectory, format_command, write_atomically, write_json
from fsevo.runs.formatting import format_overrides
from fsevo.runs.logs import attach_log_handler
from fsevo.runs.origin import compute_run_fingerprints, validate_fingerprints
from fsevo.runs.result import build_result, format_summary, save_search_tables
from fsevo.runs.training_table import save_training_tables
from fsevo.runs.values import Overrides, Settings, load_plugin_files
from fsevo.search.plan import validate_tasks
lazy from fsevo.runs.report import write_report

logger = logging.getLogger(__name__)


class RunJob:
    """The constructor raises every `InputError` that can be found without searching."""

    def __init__(self, settings: dict[str, Any], dataset: FileDataset | None = None) -> None:
        load_plugin_files(settings["plugins"])
        self.settings = settings
        self.data = data = factory.load_run_dataset(settings) if dataset is None else dataset
        self.fingerprints = compute_run_fingerprints(settings, data)
        self._split_arguments = factory.build_split_arguments(settings, data)
        chain = factory.build_preprocess_chain(settings)
        for plugin in chain.plugins:
            validate_tasks({"preprocess": plugin}, data.task)
        self._chain = chain.fit(data.X, data.y)
        X = self._chain.output
        self._chain.find_required_columns(X.columns.tolist())  # fails before the search, if at all
        self.selector = factory.build_selector(settings, data, X)
        self._plan = self.selector.plan(X, data.y, data.groups, data.sample_weight)
        factory.validate_estimator_parameters(self._plan.job.estimator)
        self._validate_split()

    @classmethod
    def from_directory(cls, run: RunDirectory, execution_settings: Settings) -> RunJob:
        """Return the stored job, with `execution_settings` (keys of `EXECUTION_KEYS`) applied."""
        settings = run.read_settings()
        executor = execution_settings.get("executor", {})
        if "name" not in executor:
            executor = settings["executor"] | executor
        job = cls({**settings, **execution_settings, "executor": executor})
        origin = run.read_origin()
        if origin["fingerprints"] is None:  # a sweep's job whose input was invalid until now
            run.write_initial_files(settings, job.build_origin(origin["overrides"]))
        else:
            validate_fingerprints(origin["fingerprints"], job.fingerprints)
        return job

    def build_origin(self, overrides: Overrides) -> dict[str, Any]:
        return {"overrides": overrides, "fingerprints": self.fingerprints}

    def execute_run(self, run: RunDirectory, summary_stream: TextIO | None = None) -> None:
        """Run the job, or resume it from its journal. The caller holds the directory's lock."""
        journal = run.path / files.JOURNAL
        self._start_time, self._is_resumed = time.monotonic(), journal.exists()
        journal.parent.mkdir(exist_ok=True)
        self.selector.set_params(journal=journal)
        handler = logging.FileHandler(run.path / files.LOG, encoding="utf-8")
        with attach_log_handler(handler, "%(asctime)s %(message)s"):
            shape = "{:,} rows, {:,} columns".format(*self.data.X.shape)
            logger.info(f"{self.data.name}: {shape}, {self.data.task}.")
            for note in self.data.notes:
                logger.info(note)
            summary = None
            try:
                with self.selector.executor:
                    assessment = self._search_and_assess(run)
                summary = self._save_result(run, assessment, is_finished=True)
            except KeyboardInterrupt:
                summary = self._save_interrupted_result(run)
                raise
            finally:
                for stream in filter(None, [handler.stream, summary_stream]) if summary else ():
                    print(summary, file=stream)

    @cached_property
    def _candidates(self) -> pd.DataFrame:
        """The selector's columns: with the file's values, unless preprocessing created them."""
        raw, output = self.data.X, self._chain.output
        if raw.columns.equals(output.columns):
            return raw
        derived = output[output.columns.difference(raw.columns)].set_axis(raw.index)
        return pd.concat([raw, derived], axis=1)[output.columns]

    def _validate_split(self) -> None:
        if self._split_arguments is None:
            return
        included = self._chain.output.columns[self._plan.constraints.included]
        try:
            split(
                self.data,
                self.data.task,
                **self._split_arguments,
                predictors=included.intersection(self.data.X.columns).tolist(),
                is_time_ordered=self._plan.has_time_ordered_cv,
            )
        except InputError as error:
            raise InputError(f"For the held-out score (the assess keys): {error}") from None

    def _search_and_assess(self, run: RunDirectory) -> Assessment | None:
        data = self.data
        self.selector.fit_plan(self._plan)
        logger.info(f"Subsets were scored with the {self.selector.evaluator_!r} evaluator.")
        self._save_tables(run)
        if self._split_arguments is None:
            return None
        self._save_result(run, None, is_finished=False)  # the assessment takes several times longer
        data.check_test_scale(self._find_required_columns()[0])
        assessment = assess(
            make_pipeline(*self._chain.transformers, self.selector),
            data.X,
            data.y,
            groups=data.groups,
            ids=data.ids,
            sample_weight=data.sample_weight,
            prefit=data.test is not None,
            **self._split_arguments,
        )
        return replace(assessment, notes=[*filter(None, [data.row_note]), *assessment.notes])

    def _find_required_columns(self) -> list[list[str]]:
        return self._chain.find_required_columns(self.selector.get_feature_names_out().tolist())

    def _save_tables(self, run: RunDirectory) -> None:
        save_search_tables(run, self.selector)
        indices = self.selector.get_support(indices=True)
        selected = self._candidates.iloc[:, indices]
        save_training_tables(run.path, self.data, selected, indices, self._find_required_columns())

    def _save_result(
        self, run: RunDirectory, assessment: Assessment | None, is_finished: bool
    ) -> str:
        """Write result.json, and the report of a finished run. Return the summary."""
        result = build_result(
            self.selector,
            self.data,
            assessment,
            is_finished=is_finished,
            is_resumed=self._is_resumed,
            total_seconds=time.monotonic() - self._start_time,
        )
        if is_finished and self.settings["report"]:
            self._write_report(run, assessment)
        write_json(run.path / files.RESULT, result)  # last: it marks the other files as complete
        return format_summary(run, result, assessment)

    def _save_interrupted_result(self, run: RunDirectory) -> str:
        evaluation_count = getattr(self.selector, "n_evaluations_", 0)
        # A run that is interrupted while it replays its journal is behind its stored result.
        stored_count = (
            run.read_result()["n_evaluations"] if (run.path / files.RESULT).exists() else 1
        )
        if evaluation_count < stored_count or run.is_finished():
            return f"Stopped. To continue, run `{format_command('resume', run.path)}`."
        self._save_tables(run)
        return self._save_result(run, None, is_finished=False)

    def _write_report(self, run: RunDirectory, assessment: Assessment | None) -> None:
        with write_atomically(run.path / files.REPORT) as temporary_path:
            write_report(
                temporary_path,
                self.selector,
                self._candidates,
                self.data.y,
                assessment=assessment,
                title=self.data.name,
                notes=self.data.notes,
                settings=self.settings,
                command=f"fsevo {format_overrides(run.read_origin()['overrides'])}".strip(),
            )
