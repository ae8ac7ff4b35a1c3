"""What is made from a liquid's particles once a frame."""
