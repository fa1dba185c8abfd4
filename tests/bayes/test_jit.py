"""Compiling kernels."""

from agreement.bayes.jit import kernel


def test_a_kernel_compiles_where_no_cache_can_be_written():
    namespace = {}
    exec(
        "def twice(x):\n    return 2 * x", namespace
    )  # numba finds no cache folder for it, as in a read-only install
    assert kernel(namespace["twice"])(2.0) == 4
