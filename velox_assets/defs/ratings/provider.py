"""A ratings provider's answers: asked for each month or imported as a file, audited, and recorded."""

import datetime as dt

import dagster as dg

from velox_assets.defs.gatekeeping import suite_check
from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.errors import VeloxError
from velox_assets.progress import progress, say
from velox_assets.readers.faults import UNFORESEEN, reason_of
from velox_assets.storage import ratings_provider as stored
from velox_assets.storage.intake import set_aside
from velox_assets.storage.records import files_to_land
from velox_assets.upkeep.waiting import foals_to_ask_about
from velox_expectations.provider_ratings import provider_ratings_suite


@dg.asset(deps=["catalogues"], group_name="ratings", kinds={"python"})
def provider_answers(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
    """This month's answers from the ratings provider, about every catalogued foal that is old enough."""
    from velox_assets.readers.provider_client import ProviderClient, ProviderError

    rules, today = home.settings.ratings.provider, dt.date.today()
    foals = foals_to_ask_about(home, today) if rules.url else []
    asked = 0
    try:
        with ProviderClient(rules, home.settings.provider_key) as client:
            for start in progress(range(0, len(foals), rules.batch_size), "Asking the provider", unit="batch"):
                batch = foals[start : start + rules.batch_size]
                stored.hold_answers(home.db, today, batch, client.ask(batch))
                asked += len(batch)
    except ProviderError as error:
        # An outage must not keep a buyer from the shortlist, and last month's answers still stand.
        message = f"{error} {len(foals) - asked:,} foals are left for the next `velox update`."
        context.log.warning(message)
        say(message)
    stored.queue_held_answers(home)
    return dg.MaterializeResult(metadata={"asked": asked, "left": len(foals) - asked})


@dg.asset(deps=[provider_answers, "dropped_ratings"], group_name="ratings", kinds={"postgres"})
def landed_ratings(home: HomeResource) -> dg.MaterializeResult:
    """Files of a provider's answers, read and waiting for their audit."""
    from velox_assets.readers.provider_ratings import read_provider_ratings

    files = files_to_land(home.db, stored.KIND, ["landing.provider_ratings"])
    for file in files:
        given, path = file.options.get("date"), home.store.local_path(file.key)
        try:
            read = read_provider_ratings(path, given and dt.date.fromisoformat(given))
        except (VeloxError, *UNFORESEEN) as error:
            set_aside(home.db, {file.file_id: reason_of(error)})
        else:
            rejects = [(reject.row, reject.reason) for reject in read.rejects]
            stored.land_answers(home.db, file.file_id, [vars(answer) for answer in read.answers], rejects)
    return dg.MaterializeResult(metadata={"files": len(files), **table_metadata(home.db, "landing.provider_ratings")})


ratings_are_plausible = suite_check(landed_ratings, stored.KIND, stored.landed_profile, provider_ratings_suite)


@dg.asset(deps=[landed_ratings], group_name="ratings", kinds={"postgres"})
def provider_ratings(home: HomeResource) -> dg.MaterializeResult:
    """Every answer that a provider has given, under the date on which it gave it."""
    added = stored.publish_answers(home.db)
    return dg.MaterializeResult(metadata={"added": added, **table_metadata(home.db, "records.provider_ratings")})
