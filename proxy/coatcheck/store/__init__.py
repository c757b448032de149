"""Everything that outlives a request: keys, the vault, items, the audit chain and the ledger."""
