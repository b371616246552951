"""What the algorithms share: parameters, the delivery of layers, and styles."""
