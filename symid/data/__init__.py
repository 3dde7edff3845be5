"""The one way in for data: files and frames become coded columns, weights and a mask of gaps."""
