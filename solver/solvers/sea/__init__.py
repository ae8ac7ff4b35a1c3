"""The sea in a FLIP tank: waves come in through its sides, and what the tank sends out dies in its rim."""
