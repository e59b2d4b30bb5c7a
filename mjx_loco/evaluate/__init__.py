"""Trials, scores, videos and driving, in the reference scene. They read only exported files."""
