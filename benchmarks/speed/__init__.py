"""Speed against two peers, and at scale. docs/scale.md has the method."""
