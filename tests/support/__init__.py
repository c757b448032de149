"""A real proxy, a strict scripted provider and real SDK clients, all over loopback sockets."""
