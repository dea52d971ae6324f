"""From images to boxes, given a network as a callable and its model's record. Free of Keras."""
