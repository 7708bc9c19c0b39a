"""The layouts in the tree are what headers give, and a user can add one."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from doctor import doctor, report_of
from rows import CACHE, ROWS, serve, watch

from bench.stack import REPOSITORY, Collector
from bench.stack.fpm import PHP_FPM

LAYOUTS = REPOSITORY / "offsets/layouts"
GEN_OFFSETS = REPOSITORY / "offsets/gen_offsets"

# Nobody packages 8.3's. Its layouts are tested by the conformance test alone.
HEADERS = {
    "7.4": CACHE / "debian-7.4/usr/include/php/20190902",
    "8.0": CACHE / "conda-8.0/include/php",
    "8.1": CACHE / "conda-8.1/include/php",
    "8.2": Path("/usr/include/php/20220829"),
    "8.4": CACHE / "debian-8.4/usr/include/php/20240924",
    "8.5": CACHE / "conda-8.5/include/php",
}

# These make the headers of a plain x86-64 build stand for the others. zend_float.h would take the x87's
# settings, which those headers record, for arm64's.
COMPILERS = {
    "x86_64": "gcc",
    "zts-x86_64": "gcc -DZTS -DPTHREADS",
    "aarch64": "aarch64-linux-gnu-gcc -DZEND_FLOAT_H",
    "zts-aarch64": "aarch64-linux-gnu-gcc -DZEND_FLOAT_H -DZTS -DPTHREADS",
}


def generate(headers, compiler="gcc", generator=GEN_OFFSETS):
    environment = {"CC": compiler, "PATH": "/usr/bin:/bin"}
    return subprocess.check_output([generator, headers], env=environment, text=True)


def fields(text):
    return dict(re.findall(r"^(?!origin )(\w+) = (.*)$", text, re.MULTILINE))


def in_tree(name):
    return fields((LAYOUTS / f"php-{name}.layout").read_text())


@pytest.mark.parametrize("kind", COMPILERS)
@pytest.mark.parametrize("version", HEADERS)
def test_a_layout_is_what_its_headers_give(version, kind):
    wanted = in_tree(f"{version}-{kind}")
    if not (HEADERS[version] / "ext/mysqlnd").exists():
        wanted = {name: value for name, value in wanted.items() if not name.startswith("mysqlnd_")}

    assert fields(generate(HEADERS[version], COMPILERS[kind])) == wanted


def test_the_headers_of_real_zts_and_arm64_builds_agree():
    arm64 = CACHE / "debian-arm64/usr/include/php/20220829"

    assert fields(generate(CACHE / "php-zts/include/php")) == in_tree("8.2-zts-x86_64")
    assert fields(generate(arm64, "aarch64-linux-gnu-gcc")) == in_tree("8.2-aarch64")


def test_every_layout_in_the_tree_is_of_a_tested_kind():
    names = {f"php-{version}-{kind}.layout" for version in (*HEADERS, "8.3") for kind in COMPILERS}

    assert {path.name for path in LAYOUTS.iterdir()} == names


def relabelled(text, build):
    return re.sub(r"(?m)^build = .*$", f"build = {build}", text)


@pytest.fixture
def future_php(stack):
    """Debian's php-fpm under an ABI's name that no layout has. Its extensions refuse to load into it."""
    program = stack.folder("bin") / "php-fpm"
    program.write_bytes(PHP_FPM.read_bytes().replace(b"API20220829,NTS", b"API20990101,NTS"))
    program.chmod(0o755)
    return serve(stack, replace(ROWS["8.2"], program=program))


def test_a_php_without_a_layout_is_listed_and_never_guessed(stack, future_php):
    api = stack.start(Collector, pids=[future_php.pid]).api

    assert future_php.get("/orders").status == 200

    [target] = api.wait_for_rows("targets")
    assert (target["state"], target["pid"]) == ("unsupported", future_php.pid)
    assert re.search("no layout .*API20990101,NTS on x86_64.*gen_offsets", target["reason"])
    assert api.endpoint_counts() == {}


def test_the_installed_generator_adds_a_layout_without_a_rebuild(stack, future_php):
    prefix = stack.folder("prefix")
    subprocess.run(["make", "-s", "-C", REPOSITORY, "install-generator", f"PREFIX={prefix}"], check=True)
    layouts = stack.folder("layouts")
    text = generate(HEADERS["8.2"], generator=prefix / "bin/gen_offsets")
    (layouts / "future.layout").write_text(relabelled(text, "API20990101,NTS"))
    shutil.copy(LAYOUTS / "php-8.2-aarch64.layout", layouts)

    api = watch(stack, future_php, flags=["--layouts", str(layouts)])
    future_php.get("/compute")

    api.wait_for_requests(1)
    [(commonest, _)] = api.stacks().most_common(1)
    assert commonest[-1] == "Shop\\Basket::spin"


@pytest.mark.parametrize("version", ["7.4", "8.0", "8.1", "8.2", "8.3", "8.4", "8.5"])
def test_no_other_versions_layout_passes_the_check(stack, version):
    site = serve(stack, ROWS[version])
    layouts = stack.folder("layouts")
    build = in_tree(f"{version}-x86_64")["build"]
    states = {}

    for path in LAYOUTS.glob("php-?.?-x86_64.layout"):
        (layouts / "tried.layout").write_text(relabelled(path.read_text(), build))
        [target] = report_of("--pid", site.pid, "--layouts", layouts)["targets"]
        states[path.name[4:7]] = target["state"]

    assert states.pop(version) == "ok"
    assert list(states.values()) == ["unsupported"] * 6


def test_nothing_is_read_through_a_wrong_layout(stack):
    site = serve(stack, ROWS["8.2"])
    layouts = stack.folder("layouts")
    wrong = relabelled((LAYOUTS / "php-8.3-x86_64.layout").read_text(), "API20220829,NTS")
    (layouts / "wrong.layout").write_text(wrong)
    api = stack.start(Collector, pids=[site.pid], flags=["--layouts", str(layouts)]).api

    assert site.get("/compute").status == 200

    [target] = api.wait_for_rows("targets")
    assert target["state"] == "unsupported"
    assert "does not match its layout" in target["reason"]
    assert api.endpoint_counts() == {}


def test_a_layout_without_mysqlnd_says_what_it_lacks(stack):
    site = serve(stack, ROWS["8.5"])
    layouts = stack.folder("layouts")
    (layouts / "conda.layout").write_text(generate(HEADERS["8.5"]))

    [target] = report_of("--pid", site.pid, "--layouts", layouts)["targets"]

    assert (target["state"], "requests" in target["sees"]) == ("degraded", True)
    assert any("headers that have ext/mysqlnd" in trouble for trouble in target["troubles"])


def test_a_bad_layout_stops_the_start_with_its_name_and_line(tmp_path):
    (tmp_path / "mine.layout").write_text("build = API20990101,NTS\nframe_opline = twelve\n")

    result = doctor("--layouts", tmp_path)

    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert f"{tmp_path}/mine.layout" in line and 'line 2: frame_opline is "twelve"' in line
