"""Lets a test name a line of PHP by its text, so that editing a script breaks no test."""


def line_of(path, text):
    [number] = [number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return number
