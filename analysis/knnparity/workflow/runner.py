"""Run the studies of a plan, or reuse their stored results."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import cloudpickle

from knnparity.console import print_message
from knnparity.data.dataset import Dataset
from knnparity.data.description import describe_dataset
from knnparity.errors import InputError
from knnparity.job import Job
from knnparity.parallel.cluster import check_cluster
from knnparity.parallel.threads import limit_threads, resolve_thread_count
from knnparity.result import Provenance, Result
from knnparity.storage.output_directory import open_output_directory
from knnparity.storage.results import Chapters, ResultStore
from knnparity.studies import load_study
from knnparity.studies.reader_findings import build_reader_findings
from knnparity.studies.study import StudySettings
from knnparity.tools.install import InstallError
from knnparity.versions import get_library_versions, hash_analysis_code
from knnparity.workflow.dataset_options import LAYOUT_OPTIONS, reject_options
from knnparity.workflow.plan import Plan
from knnparity.workflow.report_record import warn_if_report_outdated


@contextmanager
def open_result_store(plan: Plan) -> Iterator[ResultStore]:
    if isinstance(plan.table, Dataset) and plan.test_table is None:
        reject_options(plan.read_options, LAYOUT_OPTIONS)
    # Read the table first, so that an unreadable table creates no output directory.
    plan.load_dataset(plan.execution_order[0])
    with open_output_directory(plan.run_options.out, plan.input_paths) as directory:
        yield ResultStore(directory)


def run_and_commit(plan: Plan) -> Chapters:
    with open_result_store(plan) as store:
        chapters = run_plan(plan, store)
        store.commit_results()
        warn_if_report_outdated(store)
    return chapters


def run_plan(plan: Plan, store: ResultStore | None) -> Chapters:
    """Run the studies and stage their results in `store`, if any; the caller commits them."""
    _check_outcome(plan)
    if plan.run_options.scheduler:
        check_cluster(plan.run_options.scheduler)
    chapters = Chapters()
    for name in plan.execution_order:
        study, dataset = load_study(name), plan.load_dataset(name)
        settings = plan.resolve_settings(name)
        dependencies = {
            dependency: (plan.resolve_settings(dependency), chapters[dependency][1])
            for dependency in study.builds_on
        }
        job = replace(plan.job, dependencies=dependencies)
        provenance = _build_provenance(study.title, dataset, settings, job, plan.input_files)
        # A pickle names an estimator's class but omits its code, so no hash shows a change to it.
        all_settings = [settings, *(values for values, _ in dependencies.values())]
        is_reusable = not any(map(_find_python_objects, all_settings))
        if store and is_reusable and (result := store.find_reusable_result(name, provenance)):
            print_message(f"{name}: unchanged, reusing the saved result.")
        else:
            print_message(f"{name}: running...")
            is_dependency_only = store is None and name not in plan.studies
            run_study = (is_dependency_only and study.run_as_dependency) or study.run
            try:
                with limit_threads(resolve_thread_count(job.jobs)):
                    result = run_study(dataset, settings, job)
            except InstallError as error:
                if len(plan.studies) == 1:
                    raise
                print_message(f"{error}\nWarning: {name} was not checked.", style="yellow")
                continue
            if not study.builds_on:
                result = _add_dataset_findings(result, dataset)
            if store:
                exports = study.exports(dataset, settings, result) if study.exports else ()
                with limit_threads(resolve_thread_count(job.jobs)):
                    result = store.stage_result(name, provenance, result, exports)
        chapters[name] = provenance, result
    completed = [name for name in plan.studies if name in chapters]
    if store:
        store.manifest.current = completed
    return {name: chapters[name] for name in completed}


def _check_outcome(plan: Plan) -> None:
    if plan.table is None:
        return
    for name in plan.execution_order:
        dataset = plan.load_dataset(name)
        if dataset.task == "regression" and not load_study(name).accepts_numeric_outcome:
            raise InputError(
                f"The {name} study needs classes, but the target {dataset.target.name!r} is "
                "numeric. Use --study evaluate, or read it as classes with --task classification."
            )


def _add_dataset_findings(result: Result, dataset: Dataset) -> Result:
    """Append the findings of the reader and the grouping whose codes the study did not report."""
    codes = {finding.code for finding in result.findings}
    reader_findings = [] if dataset.embedded else build_reader_findings(dataset)
    findings = [item for item in (*dataset.findings, *reader_findings) if item.code not in codes]
    return replace(result, findings=[*result.findings, *findings])


def _build_provenance(
    title: str, dataset: Dataset, settings: StudySettings, job: Job, files: list[dict[str, str]]
) -> Provenance:
    values = _serialize_settings(settings)
    for name, (dependency_settings, _) in job.dependencies.items():
        for key, value in _serialize_settings(dependency_settings).items():
            values[f"{name}.{key}"] = value
    return Provenance(
        title=title,
        data=describe_dataset(dataset),
        data_hash=dataset.compute_digest(),
        credit=dataset.credit if dataset.embedded else "",
        settings=values,
        seed=job.seed,
        full=job.full,
        versions=get_library_versions(),
        code_hash=hash_analysis_code(),
        files=files,
    )


def _serialize_settings(settings: StudySettings) -> dict[str, object]:
    """Convert to JSON values. A Python object, such as an estimator, is recorded by its hash."""
    values = settings.model_dump(mode="json")
    for key, value in _find_python_objects(settings).items():
        values[key] = f"from Python ({hashlib.sha256(cloudpickle.dumps(value)).hexdigest()[:12]})"
    return values


def _find_python_objects(settings: StudySettings) -> dict[str, object]:
    """Return the settings that are given and that study.toml cannot hold."""
    stored_keys = settings.model_dump().keys()
    return {
        key: value for key, value in settings if key not in stored_keys and value not in (None, {})
    }
