"""Whether handoffs between agents work. It reads the cards' home folder and git, and writes to neither."""
