"""Everything that is made from the OpenRPC document."""
