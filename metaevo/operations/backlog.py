"""`backlog`: the tasks, with how far the waves have come and what the forge has promoted."""

from metaevo.evolution.history import promotions
from metaevo.program import Program
from metaevo.research.planning.backlog_views import UNGATED, BacklogListing, BacklogOptions, View, list_tasks


def list_backlog(program: Program, view: View, options: BacklogOptions) -> BacklogListing:
    position = UNGATED
    if view == "next":
        from metaevo.waves.judge import current_wave

        position = current_wave(program)
    in_effect = [each for each in promotions(program).all() if not each.rolled_back]
    in_effect.sort(key=lambda promotion: promotion.created)
    latest = {each.suite: f"{each.suite} {each.generation}: {each.summary}" for each in in_effect}
    return list_tasks(program, view, options, position, latest)
