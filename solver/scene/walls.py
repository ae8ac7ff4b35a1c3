"""What each side of a domain is."""

from dataclasses import asdict

from .settings import Domain


def resolve_walls(domain: Domain) -> dict[str, str]:
    """The kind of each side by its name, with none left at "auto"."""
    kinds = asdict(domain.walls)
    for name, kind in kinds.items():
        opposite = name.replace("min", "max") if "min" in name else name.replace("max", "min")
        if kind != "auto":
            continue
        if getattr(domain.walls, opposite) == "wrap":
            kinds[name] = "wrap"
        elif any(getattr(domain.sliding, name)):
            kinds[name] = "no_slip"
        else:
            kinds[name] = "open" if domain.solver == "gas" and name != "z_min" else "closed"
    return kinds
