"""Reaching with any chain of bones: a robot arm, a leg, a neck or a tail."""
