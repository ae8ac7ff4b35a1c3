"""A closed mesh from particles, whichever solver moved them."""
