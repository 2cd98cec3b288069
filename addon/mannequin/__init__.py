"""The built-in character: an artist's mannequin, generated from tables of measurements."""
