"""Measurements of `enact plugin import` on real API descriptions. Start at __main__.py."""
