from vltk.metrics.detection import pooled, tally_detection, tally_spotting


def score_detection(*given):
    return pooled(tally_detection(*given))


def score_spotting(*given):
    return pooled(tally_spotting(*given))
