"""One file for each task: its targets, predictions, scores and drawing."""
