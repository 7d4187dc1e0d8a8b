"""Tokens, impersonation, OS Login and testIamPermissions."""
import base64
import hashlib
import json
import re
import time
from urllib.parse import unquote

from aiohttp import web

from .api import ApiError, admit, meets_conflict, principal_of
from .world import POOL, Profile

routes = web.RouteTableDef()


@routes.post("/token")
async def token(request):
    """A refresh token is "refresh:" and its account. A service account's assertion is believed unsigned."""
    world = request.app["world"]
    form = await request.post()
    if "assertion" in form:
        principal = json.loads(base64.urlsafe_b64decode(form["assertion"].split(".")[1] + "=="))["iss"]
    else:
        principal = form["refresh_token"].removeprefix("refresh:")
    if principal in world.expired_logins:
        return web.json_response({"error": "invalid_grant", "error_description": "Token has been expired or revoked."},
                                 status=400)
    world.counts["token"] += 1
    return web.json_response({"access_token": world.issue_token(principal), "token_type": "Bearer",
                              "expires_in": world.faults.token_lifetime, "id_token": "e30.e30.e30"})


@routes.post("/v1/token")
async def exchange(request):
    """A subject token is the subject's name."""
    world = request.app["world"]
    form = await request.post()
    world.counts["sts"] += 1
    return web.json_response({"access_token": world.issue_token(f"principal://{POOL}/subject/{form['subject_token']}"),
                              "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
                              "token_type": "Bearer", "expires_in": world.faults.token_lifetime})


@routes.post("/v1/introspect")
async def introspect(request):
    principal = request.app["world"].tokens.get((await request.post())["token"])
    return web.json_response({"active": bool(principal), "username": principal})


@routes.post("/v1/projects/-/serviceAccounts/{account}:generateAccessToken")
async def impersonate(request):
    world = admit(request, "impersonate")
    if not world.allows("iam.serviceAccounts.getAccessToken"):
        raise ApiError(403, "Permission 'iam.serviceAccounts.getAccessToken' denied on resource.")
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + world.faults.token_lifetime))
    return web.json_response({"accessToken": world.issue_token(request.match_info["account"]), "expireTime": expiry})


@routes.post("/v1/projects/-/serviceAccounts/{account}:generateIdToken")
async def id_token(request):
    return web.json_response({"token": "e30.eyJleHAiOjQxMDI0NDQ4MDB9.e30"})


def posix_name(principal):
    return re.sub(r"\W", "_", principal.split("/")[-1])[:32]


def fingerprint(key):
    return hashlib.sha256(key.encode()).hexdigest()


def profile_of(request):
    if unquote(request.match_info["user"]) != principal_of(request):
        raise ApiError(403, "End user credentials must match the user specified in the request.")
    return request.app["world"].profiles.setdefault(principal_of(request), Profile())


def profile_json(profile):
    keys = {fingerprint(key): {"key": key, "fingerprint": fingerprint(key),
                               **({"expirationTimeUsec": str(expiry)} if expiry else {})}
            for key, expiry in profile.keys.items()}
    accounts = [{"username": user, "primary": user == profile.users[-1]} for user in profile.users]
    return {"name": "1", "posixAccounts": accounts, "sshPublicKeys": keys}


@routes.get("/v1/users/{user}/loginProfile")
async def get_profile(request):
    admit(request, "oslogin.get")
    return web.json_response(profile_json(profile_of(request)))


async def write_key(request, method):
    body = await request.json()
    world = admit(request, None)
    if meets_conflict(world):
        world.counts["conflicts"] += 1
        raise ApiError(409, "Multiple concurrent mutations were attempted. Please retry the request.")
    world.counts[method] += 1
    profile = profile_of(request)
    profile.users = profile.users or [posix_name(request.match_info["user"])]
    profile.keys[body["key"]] = int(body.get("expirationTimeUsec", 0)) or None
    world.note_key(request.match_info["user"], body["key"])
    return profile


@routes.post("/v1/users/{user}:importSshPublicKey")
async def import_key(request):
    return web.json_response({"loginProfile": profile_json(await write_key(request, "oslogin.import"))})


@routes.patch("/v1/users/{user}/sshPublicKeys/{fingerprint}")
async def patch_key(request):
    await write_key(request, "oslogin.patch")
    return web.json_response({})


@routes.post("/v1/users/{user}/projects/{project}")
async def provision_account(request):
    admit(request, "oslogin.provision")
    profile = profile_of(request)
    profile.users = profile.users or [posix_name(principal_of(request))]
    return web.json_response(profile_json(profile)["posixAccounts"][0])


@routes.post("/v1/projects/{project}/locations/{region}:signSshPublicKey")
async def sign_key(request):
    body = await request.json()
    world = admit(request, None, "compute.instances.osLogin", body["computeInstance"])
    users = world.profiles.get(principal_of(request), Profile()).users
    if not users:
        raise ApiError(404, "No POSIX account was found.")
    [vm] = [vm for vm in world.vms
            if body["computeInstance"] == f"projects/{vm.project}/zones/{vm.zone}/instances/{vm.id}"]
    world.counts["oslogin.sign"] += 1
    return web.json_response({"signedSshPublicKey": request.app["guests"].of(vm).sign(body["sshPublicKey"], users)})


@routes.post("/v1/projects/{resource:.*}:testIamPermissions")
@routes.post("/compute/v1/projects/{resource:.*}/testIamPermissions")
async def test_permissions(request):
    world = admit(request, "testIamPermissions")
    on_project = "/" not in request.match_info["resource"]
    held = [permission for permission in (await request.json())["permissions"]
            if world.allows(permission) and not (on_project and permission in world.granted_on_vm_only)]
    return web.json_response({"permissions": held} if held else {})
