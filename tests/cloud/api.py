"""What Google's APIs have in common: bearer tokens, permissions and the shape of an error."""
import json
import re
import time

from aiohttp import web

STATUS_NAMES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND",
                409: "ABORTED", 412: "FAILED_PRECONDITION", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


class ApiError(Exception):
    def __init__(self, status, message, reason="emulated"):
        self.status, self.message, self.reason = status, message, reason


def selection(tokens):
    """The tree that a `fields` parameter describes. An empty one selects everything."""
    tree = {}
    while tokens and (token := tokens.pop(0)) != ")":
        if token != ",":
            node = tree
            for name in token.split("/"):
                node = node.setdefault(name, {})
            if tokens and tokens[0] == "(":
                tokens.pop(0)
                node.update(selection(tokens))
    return tree


def trimmed(value, tree):
    if tree and isinstance(value, list):
        return [trimmed(item, tree) for item in value]
    if tree and isinstance(value, dict):
        return {name: trimmed(item, tree.get(name, tree.get("*"))) for name, item in value.items()
                if name in tree or "*" in tree}
    return value


@web.middleware
async def only_fields(request, handler):
    response = await handler(request)
    if "fields" not in request.query:
        return response
    tree = selection(re.findall(r"[^,()]+|.", request.query["fields"]))
    return web.json_response(trimmed(json.loads(response.body), tree))


def draw_on_quota(world, quota, holder):
    """Quotas refill at once, when their period ends."""
    period = int((time.monotonic() - world.began) / world.quotas.seconds)
    world.used[quota, holder, period] += 1
    if world.used[quota, holder, period] <= getattr(world.quotas, quota):
        return
    world.counts["throttled"] += 1
    message = f"Quota exceeded for quota metric '{quota}' and limit '{quota} per minute' for consumer '{holder}'."
    if quota.startswith("oslogin"):
        raise ApiError(429, message)
    raise ApiError(403, message, "rateLimitExceeded")


@web.middleware
async def errors_as_json(request, handler):
    try:
        return await handler(request)
    except ApiError as error:
        body = {"code": error.status, "message": error.message, "status": STATUS_NAMES.get(error.status),
                "errors": [{"message": error.message, "domain": "global", "reason": error.reason}]}
        return web.json_response({"error": body}, status=error.status)


def principal_of(request):
    principal = request.app["world"].tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
    if principal is None:
        request.app["world"].counts["401"] += 1
        raise ApiError(401, "Request had invalid authentication credentials. Expected OAuth 2 access token.")
    return principal


def admit(request, method, permission=None, resource=""):
    """Counts the call, and returns the world if the caller may make it."""
    world = request.app["world"]
    world.counts["api"] += 1
    world.calls.append(request.headers)
    world.payers.add(request.headers.get("X-Goog-User-Project"))
    principal_of(request)
    if world.faults.api_errors:
        raise ApiError(world.faults.api_errors.pop(0), "The service is currently unavailable.")
    if world.faults.narrow_scopes:
        raise ApiError(403, "Request had insufficient authentication scopes.", "insufficientPermissions")
    if (api := request.host.split(".")[0]) in world.faults.disabled_apis:
        raise ApiError(403, f"The {api} API has not been used in project 42 before or it is disabled. Enable it by "
                            f"visiting https://console.developers.google.com/apis/api/{api}.googleapis.com/overview"
                            "?project=42 then retry.", "accessNotConfigured")
    if permission and not world.allows(permission):
        raise ApiError(403, f"Required '{permission}' permission for '{resource}'")
    if request.path.startswith("/compute/") and request.method == "GET":
        draw_on_quota(world, "compute_reads", request.match_info.get("project"))
    if request.path.startswith("/v1/users/") or request.path.endswith(":signSshPublicKey"):
        draw_on_quota(world, "oslogin_reads" if request.method == "GET" else "oslogin_writes", principal_of(request))
    if method:
        world.counts[method] += 1
    return world


def meets_conflict(world):
    if world.faults.write_conflicts == 0:
        return False
    world.faults.write_conflicts -= 1
    return True
