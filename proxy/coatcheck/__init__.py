"""A reverse proxy that keeps sensitive values and bulky tool results away from LLM providers."""
