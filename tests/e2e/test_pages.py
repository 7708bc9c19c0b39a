"""The pages, in Chromium. The steps of each walk are in tests/browser/walks.js."""

import subprocess

import pytest

from bench.stack import REPOSITORY, Collector
from viewer import MARKUP, TOKEN, Viewer, watch_markup

BROWSER_TESTS = REPOSITORY / "tests" / "browser"


def node(*arguments):
    result = subprocess.run(["node", *arguments], capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, result.stdout + result.stderr


def walk(name, api, argument=""):
    node(BROWSER_TESTS / "run.js", name, api.url, argument)


def test_layout_folding_and_formats():
    node("--test", BROWSER_TESTS / "models.test.js")


@pytest.mark.parametrize("name", ["ranking", "waterfall", "queries", "flamegraph", "narrowAndDark"])
def test_a_walk_through_the_shop(shop, name):
    walk(name, shop.api)


def test_signing_in_leads_to_the_page_that_was_asked_for(shop, stack):
    walk("signIn", stack.start(Viewer, shop.collector.database, TOKEN).api, TOKEN)


def test_an_empty_page_says_why(serve, stack):
    collector = stack.start(Collector, pids=[serve().fpm.pid])

    walk("empty", collector.api, "PHP is being watched, but served nothing")
    collector.stop()
    walk("empty", stack.start(Viewer, collector.database).api, "collector is attached")


def test_markup_in_a_name_stays_text(stack):
    walk("markup", watch_markup(stack).api, MARKUP)
