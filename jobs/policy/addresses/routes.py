"""Reading a route as a path, so that the rules for paths and queries serve for routes too."""

from jobs.policy.addresses.urls import origin_of, path_of, route_of, without_route


def application_of(address: str) -> str:
    """All before the first segment of the route, such as http://a.test/#!/, or "" without one."""
    if not (route := route_of(address)):
        return ""
    return without_route(address) + route[: 3 if route.startswith("#!/") else 2]


def route_as_path(address: str) -> str:
    """http://a.test/guide?x=1 for http://a.test/app/#/guide?x=1. No route gives the top folder."""
    start = application_of(address)
    return f"{origin_of(address)}/{address[len(start) :] if start else ''}"


def page_and_route(address: str) -> tuple[str, ...]:
    """The address that is requested, and then its route as a path, if it has one."""
    return (without_route(address), route_as_path(address)) if "#" in address else (address,)


def with_route(address: str, as_path: str) -> str:
    """Undoes `route_as_path`: the address of another route in the application of `address`."""
    route = route_of(application_of(address) + as_path[len(origin_of(as_path)) + 1 :])
    return without_route(address) + route


def routes_above(address: str) -> list[str]:
    """The application's own page and the routes above this one, with and without a last slash."""
    if not route_of(address):
        return []
    origin, path = origin_of(address), path_of(route_as_path(address))
    folders = [path[:end] for end, sign in enumerate(path) if sign == "/"]
    above = (with_route(address, origin + one + end) for one in folders[1:] for end in ("", "/"))
    return [one for one in (without_route(address), *above) if one != address]
