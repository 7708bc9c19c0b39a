"""The builds are what their rows say: a compiler's default must not turn one into a copy of another."""

import subprocess

import pytest
from rows import ROWS


def binutils(*command):
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize(
    ("name", "trait"),
    [
        ("8.2", "Position-Independent"),
        ("not-pie", "EXEC (Executable file)"),
        ("linked", ".relr.dyn"),
        ("linked", "mysqlnd_mysqlnd_conn_data_methods"),
        ("not-pie", "mysqlnd_mysqlnd_conn_data_methods"),
        ("musl", "mysqlnd_mysqlnd_conn_data_methods"),
        ("musl", "ld-musl"),
        ("zts", "executor_globals_offset"),
    ],
)
def test_a_build_has_its_trait_and_is_stripped(name, trait):
    flags = ["--wide", "--file-header", "--segments", "--sections", "--dyn-syms"]

    description = binutils("readelf", *flags, ROWS[name].program)

    assert trait in description
    assert ".symtab" not in description


@pytest.mark.parametrize(("name", "marked"), [("8.2", False), ("linked", True), ("8.5", True)])
def test_prologues_with_and_without_endbr64_are_covered(name, marked):
    code = binutils("objdump", "--disassemble=php_request_startup", ROWS[name].program)

    assert "php_request_startup" in code
    assert ("endbr64" in code) == marked
