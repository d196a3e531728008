"""Caption metrics that give the figures of the COCO caption scorer, without torch."""
