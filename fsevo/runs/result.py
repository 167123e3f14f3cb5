"""A run's result: result.json, the search's tables and the printed summary."""

import dataclasses
import json
import math
import textwrap
from importlib.metadata import version
from typing import Any

from fsevo import registry
from fsevo.assessment import Assessment
from fsevo.io import FileDataset
from fsevo.reporting.formatting import describe_metric, format_score
from fsevo.runs import directory as files
from fsevo.runs.csv_output import write_csv
from fsevo.runs.directory import RunDirectory, format_command, write_atomically
from fsevo.selector import EvolutionarySelector

_MAX_PRINTED_NAMES = 100
_PREVIEW_NAME_COUNT = 10  # printed of a longer list


def build_result(
    selector: EvolutionarySelector,
    dataset: FileDataset,
    assessment: Assessment | None,
    *,
    is_finished: bool,
    is_resumed: bool,
    total_seconds: float,
) -> dict[str, Any]:
    """Return the contents of result.json."""
    choice = selector.decision_
    return {
        "format_version": files.FORMAT_VERSION,
        "fsevo_version": version("fsevo"),
        "finished": is_finished,
        "task": selector.task_,
        "metric": selector.metric_,
        "positive_class": selector.pos_label_,
        "heldout_score": None if assessment is None else assessment.score,
        "search_score": selector.search_score_ if math.isfinite(selector.search_score_) else None,
        "n_evaluations": int(selector.n_evaluations_),
        "stop_reason": selector.stop_reason_,
        "evaluator": selector.evaluator_,
        "decision": {
            "candidate": choice.candidate,
            "explanation": choice.explanation,
            "validation_scores": {
                name: score if math.isfinite(score) else None
                for name, score in choice.validation_scores.items()
            },
            "notes": list(choice.notes),
        },
        "classifier": _describe_classifier(choice.result.classifier, selector.estimator),
        "search_seconds": round(selector.search_time_, 3),
        "total_seconds": round(total_seconds, 3),
        "resumed": is_resumed,
        "data": {
            "name": dataset.name,
            "target": dataset.y.name,
            "rows": len(dataset.X),
            "columns": dataset.X.shape[1],
            "test_rows": 0 if dataset.test is None else len(dataset.test.X),
            "notes": [*dataset.notes, *selector.notes_],
        },
        "selected": selector.get_feature_names_out().tolist(),
        "included": selector.feature_names_in_[selector.included_].tolist(),
        "assessment": None if assessment is None else assessment.to_dict(),
    }


def save_search_tables(run: RunDirectory, selector: EvolutionarySelector) -> None:
    """Write history.csv and front.csv."""
    subsets = [json.dumps(list(names), ensure_ascii=False) for names in selector.front_.features]
    front = selector.front_.assign(features=subsets)
    tables = {files.HISTORY: selector.history_, files.FRONT: front}
    for name, table in tables.items():
        with write_atomically(run.path / name) as temporary_path:
            write_csv(table, temporary_path)


def format_summary(run: RunDirectory, result: dict[str, Any], assessment: Assessment | None) -> str:
    """Return the final summary, which ends with the selected columns and the held-out score."""
    included = set(result["included"])
    selected = [name + " (included)" * (name in included) for name in result["selected"]]
    names = ", ".join(selected)
    if len(selected) > _MAX_PRINTED_NAMES:
        remainder = f"and {len(selected) - _PREVIEW_NAME_COUNT:,} more (all are in {files.RESULT})"
        names = ", ".join([*selected[:_PREVIEW_NAME_COUNT], remainder])
    if assessment is not None:
        assessment_summary = assessment.summary()
    elif result["finished"]:
        assessment_summary = "No held-out score, since assess=none."
    else:
        resume = format_command("resume", run.path)
        assessment_summary = f"Unfinished, so there is no held-out score. Run `{resume}`."
    metric, search_score = result["metric"], result["search_score"]
    score = "none" if search_score is None else format_score(metric, search_score)
    return "\n".join(
        [
            f"Run directory: {run.path}",
            f"The search scored {result['n_evaluations']:,} subsets in "
            f"{result['search_seconds']:.1f} s. Search score (optimistic, not the result): "
            f"{describe_metric(metric, result['positive_class'])} {score}.",
            *filter(None, [result["decision"]["explanation"], *result["decision"]["notes"]]),
            "",
            f"Chose {len(selected):,} of {result['data']['columns']:,} columns"
            f"{'' if result['finished'] else ' so far'}:",
            textwrap.indent(names, "  "),
            "",
            assessment_summary,
        ]
    )


def _describe_classifier(fitted: Any, configured: Any) -> dict[str, Any] | None:
    """Return the name and fields of a classifier plugin that the decision chose, if it did."""
    if fitted is configured:
        return None
    return {"name": registry.get_name("classifier", fitted), **dataclasses.asdict(fitted)}
