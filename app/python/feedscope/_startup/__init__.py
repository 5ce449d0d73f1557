"""What runs before the package is imported, in the processes that a watched script starts."""
