"""The HTTP shell: routes, callers, the upstream client, the console and metrics."""
