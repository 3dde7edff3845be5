"""Lower and upper bounds for a query that has no formula."""
