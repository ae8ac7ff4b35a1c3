"""The FLIP and APIC liquid solver."""
