"""The locomotion task, written for one robot."""
