"""Cases with known answers. scripts/validate.py runs them at full size, and the tests run them small."""
