"""oCLIP: pre-training from words without boxes, and the detector and spotter that use it."""
