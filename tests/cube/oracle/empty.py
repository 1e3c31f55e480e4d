"""The members that `show_empty` shows."""

import itertools

from tests.cube.oracle import questions as q
from tests.cube.oracle.cells import levels_of, roles_of
from tests.cube.oracle.levels import DATE_ROLES, LABELLED, name_of, role_of
from tests.cube.oracle.timeline import names_periods


def all_members(oracle, levels, conditions, facts):
    """Each combination of the roles' own members that the conditions on just those roles admit."""
    roles = list(dict.fromkeys(map(role_of, levels)))
    joint = [one for one in conditions if len(roles_of(one)) > 1 and roles_of(one) <= set(roles)]
    wanted = [*levels, *(level for one in joint for level in levels_of(one))]
    choices = []
    for role in roles:
        own = tuple(one for one in conditions if roles_of(one) == {role})
        if role in DATE_ROLES:
            shown = frozenset(name_of(level) for level in wanted if role_of(level) == role)
            found = _periods(oracle.timelines[role], own, shown, facts)
        else:
            found = [
                members
                for members, values in _members(oracle.rows.facts, role)
                if all(oracle.rows.holds(one, members, values) for one in own)
            ]
        choices.append({tuple((lv, one[lv]) for lv in wanted if role_of(lv) == role) for one in found})
    combined = [dict(itertools.chain(*parts)) for parts in itertools.product(*choices)]
    return [members for members in combined if all(oracle.rows.holds(one, members) for one in joint)]


def _members(facts, role):
    """Those that the dimension declares or a fact brought, but not the unknown one."""
    if role in facts.rows:
        return [(row.members, row.values) for row in facts.rows[role]]
    rows = [row for rows in facts.rows.values() for row in rows]
    found = [row.members for row in rows] + [one for row in rows for one, _ in row.links.get(role, ())]
    unknown = (None, None) if role in LABELLED else None
    return [(one, None) for one in facts.declared[role] + found if one.get(role, unknown) != unknown]


def _periods(timeline, conditions, shown, facts):
    """From the facts' first day, or from an earlier one that a condition names."""
    first, last = timeline.span(*facts)
    closed = [one for one in conditions if names_periods(one) and (isinstance(one, q.Among) or one.low)]
    first = min([first, *(min(timeline.meeting(one)) for one in closed)])
    return [timeline.calendar[day] for day in timeline.days_of(conditions, shown, first, last)[1]]
