"""One model of a handout, and the formats that it is written in."""
