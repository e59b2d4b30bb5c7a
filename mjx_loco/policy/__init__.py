"""From observation to action: networks, estimators and normalisation."""
