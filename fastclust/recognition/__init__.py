"""Spoken words: the front end, the word models and their evaluation."""
