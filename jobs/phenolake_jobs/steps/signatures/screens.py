"""Job `screens`: every pair, in tiles keyed by their two blocks, so new signatures cost only their pairs."""

from collections import ChainMap, defaultdict
from functools import partial
from itertools import combinations_with_replacement, product

from phenolake.errors import InputError
from phenolake.signatures.kernels.methods import DEFAULT_METHOD
from phenolake.signatures.scoring.shelves import Shelf, stored_shelves
from phenolake.signatures.signature_facts import library_facts
from phenolake.signatures.stored_screens import STRIPS, TILES, TOP_HITS
from phenolake.store.manifest import Part
from phenolake_jobs.config.screens import MOST_PAIRS_KEPT, TOP_OF_A_LARGE_SCREEN, Screen
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Task
from phenolake_jobs.steps.signatures.screening.strips import score_strip
from phenolake_jobs.steps.signatures.screening.summaries import write_distribution, write_groups
from phenolake_jobs.steps.signatures.screening.tiles import ShelvedBlock, score_tile
from phenolake_jobs.steps.signatures.screening.top_hits import keep_top_hits
from phenolake_schemas.matrices import SIGNATURE_INDEX

Libraries = dict[str, list[Shelf]]
# More strips store more candidates; fewer make a corrected or withdrawn target cost more.
_STRIPS_PER_SHELF = 8
# A pair that is scored alone costs several that are scored together.
_TARGETS_PER_PLACE_WORTH_A_SHORTLIST = 10


def run(build: Build) -> None:
    libraries = defaultdict(list, stored_shelves(build.lake))
    screens = [_settled(build, screen, libraries) for screen in dict.fromkeys(build.config.screens)]
    _check(build, screens, libraries)
    whole = [_tile_tasks(screen, libraries) for screen in screens if not screen.top]
    trimmed = [_strip_tasks(build, screen, libraries) for screen in screens if screen.top]
    tiles = build.ensure(TILES, ChainMap(*whole)) + build.ensure(STRIPS, ChainMap(*trimmed))

    tasks = [_top_hit_tasks(build, one, libraries, _parts_of(one, tiles)) for one in screens if one.top]
    top_hits = build.ensure(TOP_HITS, ChainMap(*tasks))
    tasks = [_group_tasks(build, one, libraries, _parts_of(one, tiles)) for one in screens if one.roll_up]
    build.ensure("screen_groups", ChainMap(*tasks))
    for screen in screens:
        counted = _parts_of(screen, tiles + top_hits if screen.shortlist else tiles)
        key = fingerprint(_pairs_key(screen), {part.key for part in counted})
        summary = build.ensure_one("screen_distribution", key, partial(write_distribution, screen, counted))
        build.report.counts["pairs"] = build.report.counts.get("pairs", 0) + summary.value
        if not counted:
            build.report.notes.append(
                f"The screen of {screen.query} against {screen.target} has an empty library."
            )


def _parts_of(screen: Screen, parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.value["screen"] == [screen.query, screen.target]]


def _settled(build: Build, screen: Screen, libraries: Libraries) -> Screen:
    """With `top` and `shortlist` as they will be.

    Pairs grow with the square of a library, so a large screen keeps them all only if the config says so.
    """
    queries, targets = (sum(sum(s.sizes) for s in libraries[name]) for name in (screen.query, screen.target))
    n_pairs = queries * (queries - 1) // 2 if screen.query == screen.target else queries * targets
    top = screen.top or None
    if screen.top is None and not screen.roll_up and n_pairs > MOST_PAIRS_KEPT:
        top = TOP_OF_A_LARGE_SCREEN
        build.report.notes.append(
            f"The screen of {screen.query} against {screen.target} has {n_pairs:,} pairs, so it keeps each "
            f"query's best {top} in each direction. `top = 0` keeps all."
        )
    is_worth_it = top is not None and targets >= _TARGETS_PER_PLACE_WORTH_A_SHORTLIST * max(top, 100)
    shortlist = screen.shortlist and screen.method == DEFAULT_METHOD and is_worth_it
    return screen.model_copy(update={"top": top, "shortlist": shortlist})


def _check(build: Build, screens: list[Screen], libraries: Libraries) -> None:
    seen = set()
    for screen in screens:
        if (screen.query, screen.target) in seen:
            raise InputError(
                f"The config has two screens of {screen.query} against {screen.target}: keep one."
            )
        seen.add((screen.query, screen.target))
        for name in screen.roll_up if libraries[screen.target] else ():
            library_facts(build.lake, screen.target).column(name)


def _blocks(shelves: list[Shelf]) -> list[ShelvedBlock]:
    """In a fixed order, so that a tile of a library against itself keeps its key as blocks come and go."""
    blocks = [ShelvedBlock(shelf, *place) for shelf in shelves for place in enumerate(shelf.block_keys)]
    return sorted(blocks, key=lambda block: block.key)


def _tile_tasks(screen: Screen, libraries: Libraries) -> dict[str, Task]:
    queries, targets = _blocks(libraries[screen.query]), _blocks(libraries[screen.target])
    is_own = screen.query == screen.target
    tiles = combinations_with_replacement(queries, 2) if is_own else product(queries, targets)
    settings = _pairs_key(screen)
    return {
        fingerprint(settings, first.key, second.key): partial(score_tile, screen, first, second)
        for first, second in tiles
    }


def _group_tasks(build: Build, screen: Screen, libraries: Libraries, tiles: list[Part]) -> dict[str, Task]:
    if not tiles:
        return {}
    of_block: dict[str, list[Part]] = defaultdict(list)
    for tile in tiles:
        for block_key in tile.value["blocks"]:
            of_block[block_key].append(tile)
    targets, index_files = (
        library_facts(build.lake, screen.target),
        build.lake.manifest.files(SIGNATURE_INDEX.name),
    )
    grouping = fingerprint(targets.ids, [targets.column(name) for name in screen.roll_up])
    return {
        fingerprint(screen, key, {tile.key for tile in of_block[key]}, grouping): partial(
            write_groups, screen, key, block, of_block[key], index_files
        )
        for shelf in libraries[screen.query]
        for key, block in zip(shelf.block_keys, shelf.blocks, strict=True)
    }


def _strip_tasks(build: Build, screen: Screen, libraries: Libraries) -> dict[str, Task]:
    groups: dict[int, dict[str, Shelf]] = defaultdict(dict)
    for shelf in libraries[screen.target]:
        groups[int(shelf.part.key, 16) % _STRIPS_PER_SHELF][shelf.part.key] = shelf
    last = {part.value["strip"]: part for part in build.reusable(STRIPS)}
    tasks: dict[str, Task] = {}
    for shelf, (number, targets) in product(libraries[screen.query], groups.items()):
        strip = build.key(STRIPS, _pairs_key(screen), shelf.part.key, number)
        # A strip that has only gained targets goes on from where it was.
        earlier = (
            last[strip] if strip in last and targets.keys() >= set(last[strip].value["references"]) else None
        )
        in_order = [
            targets[key]
            for key in dict.fromkeys([*(earlier.value["references"] if earlier else ()), *targets])
        ]
        about = {"screen": [screen.query, screen.target], "shelf": shelf.part.key, "strip": strip}
        tasks[fingerprint(about, sorted(targets))] = partial(
            score_strip, screen, about, shelf, in_order, earlier
        )
    return tasks


def _top_hit_tasks(build: Build, screen: Screen, libraries: Libraries, strips: list[Part]) -> dict[str, Task]:
    last = {part.value.get("hits"): part for part in build.reusable(TOP_HITS)}
    tasks: dict[str, Task] = {}
    for shelf in libraries[screen.query] if strips else ():
        own = [strip for strip in strips if strip.value["shelf"] == shelf.part.key]
        name = build.key(TOP_HITS, _pairs_key(screen), shelf.part.key)
        about = {"screen": [screen.query, screen.target], "blocks": shelf.block_keys, "hits": name}
        tasks[fingerprint(name, {strip.key for strip in own})] = partial(
            keep_top_hits, screen, about, shelf, libraries[screen.target], own, last.get(name)
        )
    return tasks


def _pairs_key(screen: Screen) -> str:
    return fingerprint(screen.query, screen.target, screen.method, screen.top, screen.shortlist)


JOB = Job(
    "screens",
    run,
    after=("signatures", "contrasts", "search_index"),
    settings=lambda config: config.screens,
    version=3,
)
