"""Files that have moved on to other names, singly or in a chain, as when logs are rotated."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping

from starlode.etl.state import KnownFile

_GROWING = 8  # of the files that were overwritten, so many of the latest are looked for in longer ones


def renamings(
    before: Mapping[str, KnownFile],
    now: Mapping[str, KnownFile],
    begins_as: Callable[[str, KnownFile], bool],
    *,
    overwriting: bool,
) -> Iterator[tuple[str, str]]:
    """Each present name with the former one whose content it has, if that name no longer has it.

    Without `overwriting`, a name that has rows of its own takes on another's only once its own have moved on.
    """
    owners = {name: file for name, file in before.items() if file.series is not None}
    vacated = {name: file for name, file in owners.items() if not begins_as(name, file)}
    by_digest: dict[str, list[str]] = {}
    for name, file in vacated.items():
        by_digest.setdefault(file.digest, []).append(name)
    # A log goes on growing between a load and its rotation, so its heir only begins as it did.
    exact = {file.digest for file in now.values()}
    growing = [name for name, file in vacated.items() if name in now and file.digest not in exact]
    growing = sorted(growing, key=lambda name: vacated[name].stamp[1], reverse=True)[:_GROWING]
    # Any export begins as a bare header does, so a file that seems to have grown may be an heir too.
    changed = {name for name, file in owners.items() if name in now and now[name].digest != file.digest}
    heirs = deque(name for name in now if name not in owners or (overwriting and name in changed))
    while heirs:
        heir = heirs.popleft()
        formers = by_digest.get(now[heir].digest) or growing
        if former := next((name for name in formers if begins_as(heir, vacated[name])), None):
            formers.remove(former)
            yield heir, former
            if former in now and not overwriting:
                heirs.append(former)


def displaced(before: Mapping[str, KnownFile], now: Mapping[str, KnownFile]) -> Iterator[str]:
    """The names onto which a known file has been moved, even one without rows. Moving keeps a file's time."""
    known = {(file.digest, file.stamp[1]) for file in before.values()}
    for name, file in now.items():
        if name in before and before[name].digest != file.digest and (file.digest, file.stamp[1]) in known:
            yield name


def rotations(moves: Mapping[str, str], present: Collection[str]) -> set[str]:
    """Those heirs in `moves` that made way, or let another make way, for new content under a former name."""
    heirs = {former: heir for heir, former in moves.items()}
    rotated = set()
    for name in (former for former in heirs if former in present and former not in moves):
        while name := heirs.get(name, ""):
            rotated.add(name)
    return rotated
