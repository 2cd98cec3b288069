"""Steering after Reynolds, and creatures with drives. Lengths are an adult's metres."""
