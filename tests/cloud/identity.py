"""OS Login and testIamPermissions."""
import hashlib
import re
from urllib.parse import unquote

from aiohttp import web

from .api import ApiError, admit, meets_conflict, principal_of
from .world import Profile

routes = web.RouteTableDef()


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


async def admit_write(request, method):
    body = await request.json()
    world = admit(request, None)
    if meets_conflict(world):
        world.counts["conflicts"] += 1
        raise ApiError(409, "Multiple concurrent mutations were attempted. Please retry the request.")
    world.counts[method] += 1
    world.key_requests.append((method, dict(request.query), body))
    return world, profile_of(request), body


@routes.post("/v1/users/{user}:importSshPublicKey")
async def import_key(request):
    """It does not renew a key, and says nothing when it may not add one."""
    world, profile, body = await admit_write(request, "oslogin.import")
    if sum(map(len, [*profile.keys, body["key"]])) > 32 << 10:
        raise ApiError(400, "Login profile size exceeds 32 KiB. Delete profile values to make additional space.")
    profile.users = profile.users or [posix_name(principal_of(request))]
    if not world.faults.key_management_off and "://" not in principal_of(request):
        profile.keys.setdefault(body["key"], int(body.get("expirationTimeUsec", 0)) or None)
        world.note_key(principal_of(request), body["key"])
    return web.json_response({"loginProfile": profile_json(profile)})


@routes.patch("/v1/users/{user}/sshPublicKeys/{fingerprint}")
async def patch_key(request):
    _, profile, body = await admit_write(request, "oslogin.patch")
    [key] = [key for key in profile.keys if fingerprint(key) == request.match_info["fingerprint"]]
    if request.query["updateMask"] == "expirationTimeUsec":
        profile.keys[key] = int(body.get("expirationTimeUsec", 0)) or None
    return web.json_response(profile_json(profile)["sshPublicKeys"][fingerprint(key)])


@routes.delete("/v1/users/{user}/sshPublicKeys/{fingerprint}")
async def delete_key(request):
    if admit(request, "oslogin.delete").faults.keeps_deleted_keys:
        raise ApiError(404, "Requested entity was not found.")
    profile = profile_of(request)
    profile.keys = {key: expiry for key, expiry in profile.keys.items()
                    if fingerprint(key) != request.match_info["fingerprint"]}
    return web.json_response({})


@routes.post("/v1/users/{user}/projects/{project}")
async def provision_account(request):
    _, profile, _ = await admit_write(request, "oslogin.provision")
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
    world.key_requests.append(("oslogin.sign", dict(request.match_info), body))
    return web.json_response({"signedSshPublicKey": request.app["guests"].of(vm).sign(body["sshPublicKey"], users)})


@routes.post("/v1/projects/{resource:.*}:testIamPermissions")
@routes.post("/compute/v1/projects/{resource:.*}/testIamPermissions")
async def test_permissions(request):
    world = admit(request, "testIamPermissions")
    on_project = "/" not in request.match_info["resource"]
    held = [permission for permission in (await request.json())["permissions"]
            if world.allows(permission) and not (on_project and permission in world.granted_on_vm_only)]
    return web.json_response({"permissions": held} if held else {})
