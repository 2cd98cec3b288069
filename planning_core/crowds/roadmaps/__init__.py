"""Groups on a shared roadmap, after Bayazit, Lien and Amato. Lengths are an adult's metres."""
