"""A cheap way to a mode, with the scales of the prior set by the evidence."""
