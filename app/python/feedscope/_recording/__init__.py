"""Turns a script's loop into a session, whichever loader feeds it."""
