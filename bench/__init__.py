"""The demo, the benchmarks, and the stack of real servers that they share with the tests."""
