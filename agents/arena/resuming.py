"""Whether a run is the very one that a file holds. Players may have moved, but not changed."""

from importlib.metadata import version

from agents.arena.playing.entrants import Entrant
from agents.arena.playing.plan import Plan
from agents.arena.runfile import SavedRun
from fool_env.rules import differences

_CHANGES_WITH_RELEASES = "agents.search."
_changed_by_play: set[tuple[str, str]] = set()


def note_play(stored: str, afterwards: str) -> None:
    """An object that only the run has changed, such as in a scratch array, is the same player."""
    _changed_by_play.add((stored, afterwards))


def _is_same(stored: str, now: str) -> bool:
    return stored == now or (stored, now) in _changed_by_play


def _is_named_by_spec(entrant: Entrant) -> bool:
    return entrant.spec is not None and entrant.name.startswith(entrant.spec)


def _change(before: Entrant, now: Entrant, same_content: bool | None) -> str:
    """`same_content` is None if the file has no fingerprints."""
    if same_content:
        return ""
    for field in ("player", "settings", "weights"):
        then, current = getattr(before, field), getattr(now, field)
        if field == "settings" and before.weights:  # A model's weights tell more than its path.
            then, current = ({k: v for k, v in s.items() if k != "path"} for s in (then, current))
        if then != current:
            return f"{before.name} with {field} {then}, not {current}"
    if same_content is False:
        return (
            f"another {before.name}: its code, a module that it imports, its settings, a file "
            "that they name, its weights or the version of Python has changed"
        )
    return ""


def misfit(saved: SavedRun, plan: Plan, fingerprints: list[str]) -> str:
    """What the file was played with instead, or nothing if this run may go on from it."""
    old, release = saved.plan, version("round-fool")
    has_search = any(entrant.player.startswith(_CHANGES_WITH_RELEASES) for entrant in old.entrants)
    if has_search and saved.release != release:
        return f"the search of round-fool {saved.release}, not {release}"
    if old.rules != plan.rules:
        return differences(old.rules, plan.rules)
    other_entrants = f"entrants={old.names}, not {plan.names}"
    if len(old.entrants) != len(plan.entrants):
        return other_entrants
    for field in ("seed", "against", "series", "sprt", "blunders"):
        if getattr(old, field) != getattr(plan, field):
            return f"{field}={getattr(old, field)}, not {getattr(plan, field)}"
    for index, (before, now) in enumerate(zip(old.entrants, plan.entrants, strict=True)):
        stored = saved.fingerprints
        same = _is_same(stored[index], fingerprints[index]) if stored else None
        change = _change(before, now, same)
        may_have_moved = _is_named_by_spec(before) and _is_named_by_spec(now)
        is_recognised = same or (before.player == now.player and (before.weights or same is False))
        if before.name != now.name and not (may_have_moved and is_recognised):
            return other_entrants
        if change:
            return change
    return ""
