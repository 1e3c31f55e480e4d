"""Which of a source's files have to be read: the new and the changed, but not copies or renamed ones."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import msgspec

from starlode.etl.intake.renamings import displaced, renamings, rotations
from starlode.etl.intake.returns import Twin, is_named_as_a_copy
from starlode.etl.intake.uses import feeds_a_fact, replaces_rows
from starlode.etl.run import Run
from starlode.etl.state import KnownFile
from starlode.warehouse.errors import DataError
from starlode.warehouse.progress import progress
from starlode.warehouse.text import counted

_NAMES_SHOWN = 3


class Survey:
    """`to_read` has each file's name. `known` is what to remember, once those have been given a series."""

    def __init__(self, run: Run, source: str, paths: Sequence[Path], *, reread: bool) -> None:
        self._run, self._source = run, source
        self._before = run.sources[source].files
        self.paths = {name_of(path, run.model_file.folder): path for path in paths}
        self.known = dict(self._before)
        self.to_read: list[str] = []
        self.same: set[str] = set()  # those of `to_read` that are read again only because `reread` says so
        self.rewritten: set[str] = set()  # those that have changed other than by growing
        self.twins: list[Twin] = []  # those that are skipped, but may be new exports
        self._read_at = {reading.series: n for n, reading in enumerate(run.sources[source].readings)}
        self._now = self._look()
        self._beginning = cache(lambda name, length: next(self._digests({name: length})))
        self._follow_renamings()
        self._choose(reread)

    def check_unchanged(self) -> None:
        """A file that is still being written has been read in part."""
        for name in self.to_read:
            if stamp_of(self.paths[name]) != self._now[name].stamp:
                raise DataError(
                    "The file changed while it was being read.", hint="Load again.", location=name
                )

    def _look(self) -> dict[str, KnownFile]:
        """A file is hashed only if its size or times have changed."""
        stamps = {name: stamp_of(path) for name, path in self.paths.items()}
        digests = {name: file.digest for name, file in self._before.items() if file.stamp == stamps.get(name)}
        touched = {name: stamp[0] for name, stamp in stamps.items() if name not in digests}
        with progress("looking at files", len(touched)) as task:
            for name, digest in zip(touched, self._digests(touched), strict=True):
                digests[name] = digest
                task.advance()
        return {name: KnownFile(stamp=stamp, digest=digests[name]) for name, stamp in stamps.items()}

    def _digests(self, lengths: Mapping[str, int]) -> Iterator[str]:
        """Of so many bytes of each file."""
        files = [(self.paths[name], length) for name, length in lengths.items()]
        try:
            yield from self._run.engine_for(self._source).digests(files) if files else ()
        except OSError as error:
            raise DataError(f"Cannot read {error.filename or self._source}: {error.strerror}.") from None

    def _begins_as(self, name: str, former: KnownFile) -> bool:
        """Whether the file has what `former` had, perhaps with more after it."""
        now, size = self._now.get(name), former.stamp[0]
        if now is None or now.digest == former.digest:
            return now is not None
        return now.stamp[0] > size and self._beginning(name, size) == former.digest

    def _follow_renamings(self) -> None:
        """A file's rows go with its content. One that is overwritten by another counts as gone."""
        run = self._run
        overwriting = run.model.sources[self._source].on_change != "replace"
        moves = dict(renamings(self._before, self._now, self._begins_as, overwriting=overwriting))
        rotated = rotations(moves, self._now)
        for heir, former in [move for move in moves.items() if move[0] not in rotated]:
            before, now = self._before[former], self._now[heir]
            # Renaming keeps a file's time. With another, it may be a new export of the same rows.
            is_new = before.digest == now.digest and before.stamp[1] != now.stamp[1]
            if is_new and not self._skips(heir, former, heir):
                del moves[heir]
        moved = {heir: self.known.pop(former) for heir, former in moves.items()}
        for heir, file in moved.items():
            self._retire(heir)
            self.known[heir] = file
        for name in displaced(self._before, self._now) if overwriting else ():
            if name not in moves and not self._begins_as(name, self._before[name]):
                self._retire(name)
        self._note(
            [f"{heir} (as {former})" for heir, former in moves.items()], "loaded already under another name"
        )

    def _retire(self, name: str) -> None:
        """Free a name, leaving its rows to a file that is gone."""
        if (file := self.known.pop(name, None)) and file.series is not None:
            self.known[f"{name} before load {self._run.draft.id}"] = file

    def _choose(self, reread: bool) -> None:
        run = self._run
        loaded, last_untouched = self._loaded_digests(), self._last_untouched()
        copies = []
        for name, now in self._now.items():
            known = self.known.get(name)
            if known and known.series is not None:
                self._look_again(
                    name, known, reread, is_overtaken=self._read_at[known.series] < last_untouched
                )
                continue
            self.known[name] = now
            if known and known.digest == now.digest:
                continue
            original = loaded.setdefault(now.digest, name)
            if original != name and self._skips(name, original, original):
                copies.append(f"{name} (as {original})")
            else:
                self.to_read.append(name)
        self._note(copies, "skipped, with the same content as another")
        missing = [
            name for name, file in self.known.items() if name not in self._now and file.series is not None
        ]
        self._note(missing, "no longer there; no row is removed for that")
        if unchanged := len(self._now) - len(self.to_read) - len(copies):
            run.summaries[self._source].notes.append(f"{counted(unchanged, 'file')} unchanged since read")

    def _look_again(self, name: str, known: KnownFile, reread: bool, *, is_overtaken: bool) -> None:
        """For a file that has rows. One that `is_overtaken` was read before another that is as it was."""
        now, before = self._now[name], self._before.get(name)
        is_same = known.digest == now.digest
        earlier = known.earlier if is_same else (*known.earlier, known.digest)
        self.known[name] = msgspec.structs.replace(now, series=known.series, earlier=earlier)
        # Written again with the same bytes, and not along with all the others, as when a folder is copied.
        is_twin = is_same and is_overtaken and known is before and known.stamp[1] != now.stamp[1]
        is_renewed = is_twin and not reread and not self._skips(name, name, name)
        if reread or is_renewed or not is_same:
            self.to_read.append(name)
        if reread and is_same:
            self.same.add(name)
        if is_renewed or not self._begins_as(name, known):
            self.rewritten.add(name)

    def _last_untouched(self) -> int:
        """The latest reading of a file that has not been written to since."""
        untouched = (
            file.series
            for name, file in self._before.items()
            if name in self._now and file.stamp[1] == self._now[name].stamp[1]
        )
        return max((self._read_at[series] for series in untouched if series is not None), default=-1)

    def _skips(self, name: str, original: str, holder: str) -> bool:
        """Whether to leave `name` unread for having the content of `original`, whose rows `holder` has."""
        run, rule = self._run, self._run.model.sources[self._source].repeated_rows
        exports = chain(
            self.to_read, (other for other, file in self._before.items() if file.series is not None)
        )
        is_extract = not feeds_a_fact(run, self._source)
        if is_extract and run.options.as_of and name != original:
            return False  # the same extract under a new date says that nothing had changed by then
        if rule == "skip" or not replaces_rows(run, self._source):
            return True
        if name != original and is_named_as_a_copy(name, original, exports):
            return True
        twin = Twin(name, original, holder, self._now[name].digest)
        if rule == "keep" or (is_extract and name != original and not self._repeats_the_latest(twin)):
            return False  # a dimension often returns to an earlier state
        self.twins.append(twin)
        return True

    def _repeats_the_latest(self, twin: Twin) -> bool:
        file, readings = self._before.get(twin.original), self._run.sources[self._source].readings
        if file is None or file.series is None:
            return True  # this load reads the original
        return (file.digest, file.series) == (twin.digest, readings[-1].series)

    def _loaded_digests(self) -> dict[str, str]:
        """The contents that have been read and still count, each with the file that had it."""
        keeps = self._run.model.sources[self._source].on_change != "replace"
        return {
            digest: name
            for name, file in self.known.items()
            if file.series is not None
            for digest in (*(file.earlier if keeps else ()), file.digest)
        }

    def _note(self, names: list[str], what: str) -> None:
        if names:
            shown = ", ".join(names[:_NAMES_SHOWN]) + (", …" if len(names) > _NAMES_SHOWN else "")
            self._run.summaries[self._source].notes.append(f"{counted(len(names), 'file')} {what}: {shown}")


def name_of(path: Path, project: Path) -> str:
    return (path.relative_to(project) if path.is_relative_to(project) else path).as_posix()


def stamp_of(path: Path) -> tuple[int, int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
