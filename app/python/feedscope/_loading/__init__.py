"""Feedscope's own loader, in a script."""
