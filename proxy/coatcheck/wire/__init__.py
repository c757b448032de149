"""One adapter per API: its JSON and events, to and from one small conversation model."""
