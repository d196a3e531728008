"""Images, data sets and their splits. Nothing here knows a model."""
