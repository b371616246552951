"""The keys and the types of every summary, as summary.json has them. This folder holds only declarations.

A type that is `final` has no keys but its own, so a test such as `"epochs" in summary` tells a type checker which
kind it has.
"""
