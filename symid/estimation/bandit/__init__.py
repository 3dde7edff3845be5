"""The bandit that chooses the formula of least cost × variance while data are collected."""
