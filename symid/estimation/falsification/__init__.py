"""Tests of a graph against data."""
