"""Moving objects: grasps, their assignment to arms, regrasps, and carrying."""
