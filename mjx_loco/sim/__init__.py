"""Robot, terrain, contact and the two physics engines."""
