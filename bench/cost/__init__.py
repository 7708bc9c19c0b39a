"""`make bench`: what phpapm costs live PHP. docs/benchmarks.md has the method."""
