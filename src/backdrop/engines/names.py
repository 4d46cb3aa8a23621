"""How people are spoken of."""


def first_name(name: str) -> str:
    """What somebody is called: "Dana" for Dana Roth, and "Dr Shah" for Dr Anil Shah."""
    first, _, rest = name.partition(" ")
    titled = rest and first.rstrip(".") in (
        "Doctor",
        "Dr",
        "Mr",
        "Mrs",
        "Ms",
        "Mx",
        "Nurse",
        "Prof",
    )
    return f"{first} {rest.rpartition(' ')[2]}" if titled else first
