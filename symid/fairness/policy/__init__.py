"""Policies that bound the disparity that they cause."""
