"""What a liquid has whichever solver moves it."""
