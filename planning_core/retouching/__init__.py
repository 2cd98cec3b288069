"""Find the collisions in existing animation, and mend them limb by limb."""
