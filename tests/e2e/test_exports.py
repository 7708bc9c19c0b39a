"""Each export, opened by software that is not ours, holds what the API's JSON holds."""

import json
import subprocess
from collections import Counter

import pytest

from awkward import MARKUP, RECURSION_DEPTH, WIDE, start_awkward_site
from bench.stack import REPOSITORY, Collector
from bench.stack.viewer import Viewer

# Of a window of 1,020 px, less the margins and the gap after a frame.
FULL_WIDTH_PX = 999


@pytest.fixture(scope="module")
def api(module_stack):
    """Over a database that no longer changes."""
    site = start_awkward_site(module_stack)
    collector = module_stack.start(Collector, pids=[site.fpm.pid])
    assert site.get_all(["/work"] * 2) == {200: 2}
    collector.api.wait_for_requests(2)
    collector.stop()
    return module_stack.start(Viewer, collector.database).api


def read(*arguments):
    command = ["node", REPOSITORY / "tests" / "browser" / "exports.js", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def save(api, path, **parameters):
    response = api.fetch("profile", **parameters)
    assert response.status == 200
    path.write_bytes(response.body)
    return path


def summed(stacks, frame_of=tuple):
    weights = Counter()
    for stack, weight in stacks:
        weights[tuple(map(frame_of, stack))] += weight
    return +weights


def json_stacks(api, kind):
    """Pairs of a stack of (function, file, line), outermost first, and its weight."""
    profile = api.get("profile", kind=kind)
    stacks = []
    for parent, index, weight in profile["nodes"]:
        frame = profile["frames"][index]
        callers = stacks[parent][0] if parent >= 0 else []
        stacks.append(([*callers, (frame["function"], frame["file"], frame["line"])], weight))

    names = [frame["function"] for frame in profile["frames"]]
    assert WIDE in names and any(MARKUP in name for name in names)
    assert max(len(stack) for stack, _ in stacks) > RECURSION_DEPTH
    assert sum(weight for _, weight in stacks) == profile["total"]
    return stacks


@pytest.mark.parametrize("kind, type_", [("cpu", ["samples", "count"]), ("wall", ["wall", "microseconds"])])
def test_pprof_keeps_every_stack_with_its_files_and_lines(api, tmp_path, kind, type_):
    found = read("pprof", save(api, tmp_path / "profile.pb.gz", format="pprof", kind=kind))

    assert found["types"] == [type_]
    assert summed(found["stacks"]) == summed(json_stacks(api, kind))


def test_speedscope_opens_its_own_format_and_folded_stacks(api, tmp_path):
    cpu, wall, folded = read(
        "speedscope",
        save(api, tmp_path / "cpu.speedscope.json", format="speedscope"),
        save(api, tmp_path / "wall.speedscope.json", format="speedscope", kind="wall"),
        save(api, tmp_path / "wall.folded", format="folded", kind="wall"),
    )

    assert (cpu["unit"], wall["unit"]) == ("none", "microseconds")
    assert summed(cpu["stacks"]) == summed(json_stacks(api, "cpu"), lambda frame: frame[:2])
    assert summed(wall["stacks"]) == summed(json_stacks(api, "wall"), lambda frame: frame[:2])
    assert summed(folded["stacks"]) == summed(
        json_stacks(api, "wall"), lambda frame: (frame[0].replace(";", ","), None)
    )


@pytest.fixture(scope="module")
def svg_uses(api, tmp_path_factory):
    """What Chromium showed as it zoomed to the function WIDE, zoomed out, and searched for `descend`."""
    path = save(api, tmp_path_factory.mktemp("svg") / "profile.svg", format="svg")
    return read("svg", f"{api.url}/api/v1/profile?format=svg", path, WIDE, "DESCEND")


@pytest.fixture(params=["served", "saved"])
def svg(request, svg_uses):
    return svg_uses[request.param]


def name_of(frame):
    return frame["tooltip"].split("\n")[0].rpartition(" (")[0]


def test_svg_frames_have_their_names_weights_and_widths(api, svg):
    stacks = summed(json_stacks(api, "cpu"), lambda frame: frame[0])
    total = stacks.total()
    calls = Counter()
    for stack, weight in stacks.items():
        calls.update({stack[:depth + 1]: weight for depth in range(len(stack))})

    assert Counter(frame["tooltip"].split("\n")[0] for frame in svg["opened"]) == Counter(
        f"{call[-1]} ({weight} samples, {100 * weight / total:.2f}%)" for call, weight in calls.items()
    )
    [wide] = [frame for frame in svg["opened"] if name_of(frame) == WIDE]
    [weight] = [weight for call, weight in calls.items() if call[-1] == WIDE]
    assert wide["width"] == pytest.approx(FULL_WIDTH_PX * weight / total, abs=1.5)
    assert svg["hint"] == wide["tooltip"].replace("\n", " ")
    assert svg["hint"].endswith("/index.php")


def test_svg_zooms_in_and_out(svg):
    [wide] = [frame for frame in svg["zoomed"] if name_of(frame) == WIDE]

    assert (wide["label"], wide["width"]) == (WIDE, pytest.approx(FULL_WIDTH_PX, abs=0.1))
    assert "descend" not in map(name_of, svg["zoomed"])
    assert [frame["width"] for frame in svg["searched"]] == [frame["width"] for frame in svg["opened"]]


def test_svg_search_marks_matches_and_counts_recursion_once(api, svg):
    stacks = summed(json_stacks(api, "cpu"), lambda frame: frame[0])
    share = sum(weight for stack, weight in stacks.items() if "descend" in stack) / stacks.total()
    marked = [now for now, before in zip(svg["searched"], svg["opened"]) if now["colour"] != before["colour"]]

    assert list(map(name_of, marked)) == ["descend"] * RECURSION_DEPTH
    assert float(svg["matched"].removeprefix("Matched: ").rstrip("%")) == pytest.approx(100 * share, abs=0.01)


def test_markup_in_an_svg_stays_text(svg):
    assert any(MARKUP in name_of(frame) for frame in svg["opened"])
    assert svg["tags"].count("script") == 1
    assert set(svg["tags"]) == {"svg", "g", "rect", "text", "title", "script", "foreignObject", "input"}


def test_the_server_allows_an_svg_its_one_script_and_nothing_else(api):
    policy = api.fetch("profile", format="svg").headers["Content-Security-Policy"]

    assert policy.startswith("default-src 'none'; script-src 'sha256-")
    assert "unsafe" not in policy and "'self'" not in policy
