"""Scores, videos and exports, all in the reference scene."""
