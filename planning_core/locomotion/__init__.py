"""Getting from here to there, contact by contact: walking, crawling, climbing and swinging."""
