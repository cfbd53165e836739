"""What goes over HTTP. The rest of Arena reaches it only through a `WireFormat`."""
