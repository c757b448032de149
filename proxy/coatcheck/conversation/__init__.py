"""The provider's side of a conversation: found in the store, extended, and stored again."""
