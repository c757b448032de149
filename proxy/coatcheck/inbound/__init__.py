"""What happens to a reply on its way to the client."""
