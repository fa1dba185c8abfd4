"""The numbers and verdicts in the JSON results of a small simulated study of every kind.

A change of structure must not move them. After a deliberate change of method, rewrite them and read the diff:

    python -m tests.snapshots.studies
"""
