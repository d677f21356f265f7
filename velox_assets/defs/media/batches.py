"""A sale's walks, photos or scans as batches, each a step of its own that any worker can take."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import dagster as dg

from velox_assets.defs.farm.spreading import BATCH_TAG
from velox_assets.defs.resources import HomeResource
from velox_assets.progress import progress
from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home

SALES = dg.DynamicPartitionsDefinition(name="sales")
_HANDOVER = "batch_files"
_BATCH_ALONE = 250


@dataclass(frozen=True)
class Medium:
    noun: str
    title: str
    """What the progress bar says."""
    work: Callable[..., Any]
    """The dataclass of one walk or take to be processed."""
    due: Callable[[Home, str], Sequence[Any]]
    extract: Callable[[Home, Sequence[Any]], Iterator[int]]
    index: Callable[[Home, Sequence[Any]], int]
    metadata: Callable[[Home, str], Mapping[str, Any]]
    """Of one output, by its name."""


def batch_size(due: int, *, spread: bool) -> int:
    """Workers need many batches, and each costs a step's overhead: 300 walks make 38, and 20,000 make 286."""
    return max(4, math.isqrt(due) // 2) if spread else _BATCH_ALONE


class _BatchFiles(dg.IOManager):
    """Steps hand on JSON through the store. Dagster's own way is a pickle on one machine's disk."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        self._home.store.write(self._key(context), json.dumps(obj).encode())

    def load_input(self, context: dg.InputContext) -> Any:
        assert context.upstream_output is not None
        return json.loads(self._home.store.read(self._key(context.upstream_output)))

    def _key(self, context: dg.OutputContext) -> str:
        return f"{_folder(context.step_key.split('.')[0])}/{fingerprint(context.get_identifier())}.json"


@dg.io_manager(required_resource_keys={"home"}, description="Batches and their tallies, as JSON in the media store.")
def _batch_files(context: dg.InitResourceContext) -> _BatchFiles:
    return _BatchFiles(context.resources.home)


def _folder(graph: str) -> str:
    return f"batches/{graph}"


def batched_assets(
    medium: Medium, inputs: Sequence[str], outputs: Mapping[str, tuple[Sequence[str], str]], **options: Any
) -> dg.AssetsDefinition:
    """`outputs` gives each asset's kinds and description. `options` go to `AssetsDefinition.from_graph`."""
    noun, name = medium.noun, f"sale_{medium.noun}s"

    @dg.op(
        name=f"plan_{noun}_batches",
        ins={each: dg.In(dg.Nothing) for each in inputs},
        out=dg.DynamicOut(io_manager_key=_HANDOVER),
    )
    def plan(context: dg.OpExecutionContext, home: HomeResource) -> Iterator[dg.DynamicOutput]:
        home.store.remove(_folder(name))  # what a run that was stopped left there
        due = [asdict(work) for work in medium.due(home, context.partition_key)]
        size = batch_size(len(due), spread=home.settings.broker_url is not None)
        for start in range(0, len(due), size):
            yield dg.DynamicOutput((due[start : start + size], start, len(due)), f"from_{start}")

    @dg.op(name=f"extract_{noun}_batch", out=dg.Out(io_manager_key=_HANDOVER), tags={BATCH_TAG: medium.title})
    def extract(context: dg.OpExecutionContext, home: HomeResource, batch: Any) -> Any:
        fields, before, total = batch
        works = [medium.work(**each) for each in fields]
        with progress(None, medium.title, total=total, unit=noun) as bar:
            bar.n = bar.last_print_n = bar.initial = before
            for done in medium.extract(home, works):
                bar.update(done)
        # A worker can outlive its run, and another command may be changing the record by now.
        run = context.instance.get_run_by_id(context.run_id)
        return len(works), medium.index(home, works) if run and not run.is_finished else 0

    @dg.op(name=f"tally_{noun}_batches", out={each: dg.Out(dg.Nothing) for each in outputs})
    def tally(home: HomeResource, tallies: list) -> Iterator[dg.Output]:
        home.store.remove(_folder(name))
        counts = {f"{noun}s": sum(done for done, _ in tallies), "usable": sum(usable for _, usable in tallies)}
        for each in outputs:
            yield dg.Output(None, each, metadata={**counts, **medium.metadata(home, each)})

    @dg.graph(name=name, ins={each: dg.GraphIn() for each in inputs}, out={each: dg.GraphOut() for each in outputs})
    def graph(**given: None) -> dict[str, None]:
        made = tally(plan(**given).map(extract).collect())
        return dict(zip(outputs, made if len(outputs) > 1 else [made], strict=True))

    return dg.AssetsDefinition.from_graph(
        graph,
        partitions_def=SALES,
        group_name="media",
        resource_defs={_HANDOVER: _batch_files},
        descriptions_by_output_name={each: description for each, (_, description) in outputs.items()},
        tags_by_output_name={
            each: {f"dagster/kind/{kind}": "" for kind in kinds} for each, (kinds, _) in outputs.items()
        },
        **options,
    )
