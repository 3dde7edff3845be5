"""Queries on a `PartialGraph`, whose answer must hold in every member of its class."""
