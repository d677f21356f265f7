"""Runs whose process was killed. Dagster would show them as running for ever, and start no other."""

import time

import dagster as dg

_STATUS = dg.DagsterRunStatus
_SILENCE_S = {_STATUS.NOT_STARTED: 90, _STATUS.STARTING: 90, _STATUS.STARTED: 20, _STATUS.CANCELING: 20}
"""How long a live run may go without an event before it takes the home's lock, or after it lets go."""


def close_runs_of_dead_commands(instance: dg.DagsterInstance) -> None:
    """For a command that holds the lock. A run with an origin is Dagster's own, and may be waiting its turn."""
    for run in instance.get_runs(dg.RunsFilter(statuses=[_STATUS.NOT_STARTED, _STATUS.STARTED])):
        if run.remote_job_origin is None:
            instance.report_run_failed(run, "The command that started this run was stopped.")


def silent_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """These are dead if nobody then holds the lock."""
    silent = []
    for record in instance.get_run_records(dg.RunsFilter(statuses=list(_SILENCE_S))):
        run = record.dagster_run
        last = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
        heard = last[0].timestamp if last else record.update_timestamp.timestamp()
        if time.time() - heard > _SILENCE_S[run.status]:
            silent.append(run)
    return silent
