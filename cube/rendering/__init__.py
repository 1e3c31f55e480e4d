"""The last stage of the planner: from a plan to one SQL statement."""
