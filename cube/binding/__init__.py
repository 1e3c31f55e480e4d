"""The first stage of the planner: from the names in a query to the things that they mean."""
