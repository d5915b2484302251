"""Reading what lists earned.

Clicks and money are summed from the stored events at each request. So a retry counts once, and a
correction, a merge or an erasure shows at once.
"""

from collections.abc import Mapping

import sqlalchemy as sa

from braid.changes import EventType
from braid.lists.placements import StoredPlacement
from braid.measurement.counting import RANDOM_LENGTH, Group
from braid.measurement.experiments import VALUE, Arm
from braid.measurement.intervals import Sample
from braid.measurement.statistics import Figures, Measurements
from braid.store.event_types import read_types
from braid.store.placements import read_placements
from braid.store.schema import events, exposures, list_counts, state, users, viewers
from braid.times import DAY, SECOND

_EventTypes = Mapping[str, EventType]


def read_measurements(
    connection: sa.Connection, placement: str | None, since: int | None
) -> Measurements:
    """Return the figures of one placement or of all, from the day of `since` on."""
    chosen = {} if placement is None else {"placement": placement}
    first_day = 0 if since is None else since // DAY
    types = read_types(connection)

    distinct_users = (
        sa.select(viewers.c.placement, viewers.c.variant, sa.func.count())
        .filter_by(**chosen)
        .where(viewers.c.last_day >= first_day)
        .group_by(viewers.c.placement, viewers.c.variant)
    )
    return Measurements(
        _figures_by_group(connection, chosen, first_day, types),
        {(name, variant): count for name, variant, count in connection.execute(distinct_users)},
        {
            name: _arms(connection, stored, types)
            for name, stored in read_placements(connection).items()
            if placement in (None, name)
        },
    )


def _figures_by_group(
    connection: sa.Connection, chosen: Mapping[str, str], first_day: int, types: _EventTypes
) -> dict[Group, Figures]:
    code = sa.func.substr(events.c.recommendation, RANDOM_LENGTH + 1).label("code")
    credited = (
        sa.select(code, *(_total(goal, types) for goal in ("click", "purchase", VALUE)))
        .where(events.c.recommendation.is_not(None))
        .group_by(code)
    )
    earned = {code: totals for code, *totals in connection.execute(credited)}
    secret = connection.execute(sa.select(state.c.secret)).scalar_one()

    figures: dict[Group, Figures] = {}
    counted = sa.select(list_counts).filter_by(**chosen).where(list_counts.c.day >= first_day)
    for row in connection.execute(counted).all():
        group = Group(row.day, row.placement, row.variant)
        clicks, purchases, value = earned.get(group.code(secret), (0, 0, 0))
        figures[group] = {
            "lists": row.lists,
            "users": row.users if row.placement else None,
            "clicks": int(clicks),
            "purchases": int(purchases),
            "value": float(value),
        }
    return figures


def _arms(connection: sa.Connection, stored: StoredPlacement, types: _EventTypes) -> list[Arm]:
    """Return what each variant's users did after their first exposure, from any list or none."""
    if not stored.shares:
        return []

    goals = stored.placement.goals
    exposed_at = exposures.c.time - exposures.c.time % SECOND  # Many sites send whole seconds.
    is_afterwards = (events.c.user_key == users.c.key) & (events.c.time >= exposed_at)
    by_user = (
        sa.select(exposures.c.variant, *(_total(goal, types).label(None) for goal in goals))
        .outerjoin_from(exposures, users, users.c.id == exposures.c.user_id)
        .outerjoin(events, is_afterwards)
        .where(exposures.c.placement == stored.name)
        .group_by(exposures.c.user_id, exposures.c.variant)
        .subquery()
    )
    variant, *outcomes = by_user.c

    sums = []
    for outcome in outcomes:
        converted = sa.func.count(sa.func.nullif(outcome, 0))
        sums += [converted, sa.func.sum(outcome), sa.func.sum(outcome * outcome)]
    query = sa.select(variant, sa.func.count(), *sums).group_by(variant)
    found = {name: figures for name, *figures in connection.execute(query)}

    arms = []
    for name, share in stored.shares.items():
        user_count, *figures = found.get(name, [0] * (1 + len(sums)))
        samples = {
            goal: Sample(user_count, *figures[3 * position : 3 * position + 3])
            for position, goal in enumerate(goals)
        }
        arms.append(Arm(name, share, user_count, samples))
    return arms


def _total(goal: str, types: _EventTypes) -> sa.ColumnElement[float]:
    """Return the aggregate of events for a goal: their money, or how many are of its type."""
    if goal == VALUE:
        return sa.func.coalesce(sa.func.sum(events.c.value), 0.0)
    return sa.cast(sa.func.count(sa.case((events.c.type_key == types[goal].key, 1))), sa.Double)
