"""How much smaller an hour of WordPress's samples is in the database than one by one."""

from ..cost.targets import Result
from ..stack import Stack, StackError
from ..stack.viewer import Viewer
from ..tables import print_heading, print_table
from .workbench import Workbench, write_database

RATIO_MIN = 18
RAW_FORMS = {
    "text": "Function, file and line of each frame, as text",
    "folded": "Folded stacks: the functions' names alone",
    "binary": "16 bytes a frame, as in the ring, without any names",
}


def measure(workbench: Workbench) -> list[Result]:
    with Stack() as stack:
        database = stack.folder("store") / "apm.db"
        figures = write_database("samples", database, workbench.recording())
        stored_bytes = database.stat().st_size
        total = stack.start(Viewer, database).api.get("profile", kind="cpu", from_=1)["total"]
    if total != figures["samples"]:
        raise StackError(f"{figures['samples']} samples were written, but {total} are stored")

    def row(form: str, size: int) -> list[str]:
        return [form, f"{size / 1e6:.1f}", f"{size / total:.1f}", f"{size / stored_bytes:.1f}"]

    print_heading(f"An hour of samples: {total:,}")
    print_table(
        ["Form", "MB", "Bytes a sample", "Times the database"],
        [
            row("The whole database file, with minutes and hour", stored_bytes),
            *(row(form, figures[key]) for key, form in RAW_FORMS.items()),
        ],
    )
    ratio = figures["folded"] / stored_bytes
    what = "An hour's profile, against folded stacks"
    return [Result(what, f"{ratio:.1f} times smaller", f"at least {RATIO_MIN}", ratio >= RATIO_MIN)]
