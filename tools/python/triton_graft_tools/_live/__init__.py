"""Judges a launch inside the program that makes it, with no trace."""
