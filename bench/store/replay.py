"""How many requests a second one core takes from the ring's records into the database."""

from dataclasses import dataclass

from ..cost.targets import Result
from ..stack import Api, Stack, StackError
from ..stack.viewer import Viewer
from ..tables import print_heading, print_table
from .workbench import Workbench, write_database

RATE_MIN = 50_000
# As in tape.h.
ENDPOINTS = 200
SAMPLED_EVERY = 10
FAILED_EVERY = 100


@dataclass(frozen=True)
class Mix:
    requests: int
    queries_each: int


LIGHT = Mix(500_000, 2)
MIXES = [Mix(500_000, 0), LIGHT, Mix(30_000, 32)]


def check_counts(api: Api, mix: Mix) -> None:
    endpoints = api.rows("endpoints")
    stored = {
        "endpoints": len(endpoints),
        "requests": sum(row["count"] for row in endpoints),
        "errors": sum(row["errors"] for row in endpoints),
        "queries": api.query_counts().total(),
        "samples": api.get("profile", kind="cpu")["total"],
    }
    played = {
        "endpoints": ENDPOINTS,
        "requests": mix.requests,
        "errors": mix.requests // FAILED_EVERY,
        "queries": mix.requests * mix.queries_each,
        "samples": mix.requests // SAMPLED_EVERY,
    }
    if stored != played:
        raise StackError(f"{played} were replayed, but {stored} are stored")


def play(mix: Mix) -> dict[str, int]:
    with Stack() as stack:
        database = stack.folder("store") / "apm.db"
        figures = write_database("replay", database, mix.requests, mix.queries_each)
        check_counts(stack.start(Viewer, database).api, mix)
    if figures["losses"]:
        raise StackError(f"the replay counted {figures['losses']} losses")
    return figures


def rate(figures: dict[str, int], clock: str) -> float:
    return figures["requests"] * 1e9 / figures[clock]


def measure(_: Workbench) -> list[Result]:
    runs = {mix: play(mix) for mix in MIXES}
    print_heading("Replay on one core; every count was read back")
    print_table(
        ["Queries each", "Records each", "Requests a second", "By CPU time", "Details dropped"],
        [
            [
                str(mix.queries_each),
                f"{figures['records'] / figures['requests']:.1f}",
                f"{rate(figures, 'wall_ns'):,.0f}",
                f"{rate(figures, 'cpu_ns'):,.0f}",
                str(figures["details_dropped"]),
            ]
            for mix, figures in runs.items()
        ],
    )
    light = rate(runs[LIGHT], "wall_ns")
    what = f"Replay, {LIGHT.queries_each} queries a request"
    return [Result(what, f"{light:,.0f} a second, none lost", f"at least {RATE_MIN:,}", light >= RATE_MIN)]
