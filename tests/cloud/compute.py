"""Compute Engine's API, as far as gcloud compute ssh, gcp_compute and iapssh use it."""
import asyncio
import hashlib

from aiohttp import web

from .api import ApiError, admit, draw_on_quota, meets_conflict
from .world import COMPUTE

routes = web.RouteTableDef()
PROJECT = "/compute/v1/projects/{project}"
INSTANCE = PROJECT + "/zones/{zone}/instances/{name}"
ACT_AS = "iam.serviceAccounts.actAs"


def metadata_json(metadata):
    fingerprint = hashlib.sha1(repr(sorted(metadata.items())).encode()).hexdigest()[:12]
    return {"fingerprint": fingerprint, "items": [{"key": key, "value": value} if value is not None else {"key": key}
                                                  for key, value in metadata.items()]}


def vm_json(vm):
    project = f"{COMPUTE}projects/{vm.project}"
    interface = {"name": "nic0", "networkIP": vm.address, "network": f"{project}/global/networks/default"}
    if vm.public_address:
        interface["accessConfigs"] = [{"name": "External NAT", "natIP": vm.public_address}]
    return {"kind": "compute#instance", "id": str(vm.id), "name": vm.name, "status": vm.status,
            "zone": f"{project}/zones/{vm.zone}", "selfLink": COMPUTE + vm.path, "labels": vm.labels,
            "machineType": f"{project}/zones/{vm.zone}/machineTypes/e2-small", "networkInterfaces": [interface],
            "metadata": metadata_json(vm.metadata),
            "disks": [{"boot": True, "guestOsFeatures": [{"type": "WINDOWS" if vm.windows else "GVNIC"}]},
                      *[{"boot": False, "guestOsFeatures": [{"type": "WINDOWS"}]}] * vm.windows_disk_attached],
            "serviceAccounts": [{"email": vm.service_account}] if vm.service_account else []}


def resource_of(request):
    return request.path.removeprefix("/compute/v1/")


def project_of(request):
    project = request.match_info["project"]
    if project not in request.app["world"].projects:
        raise ApiError(404, f"The resource 'projects/{project}' was not found")
    return project


def require_zone(request):
    if request.match_info["zone"] in request.app["world"].faults.zones_down:
        raise ApiError(503, "The zone is currently unavailable.")


def vm_of(request):
    require_zone(request)
    where = request.match_info
    vm = request.app["world"].find(project_of(request), where["zone"], where["name"])
    if vm is None:
        path = "projects/{project}/zones/{zone}/instances/{name}".format(**where)
        raise ApiError(404, f"The resource '{path}' was not found")
    return vm


@routes.get(PROJECT)
async def get_project(request):
    world = admit(request, "projects.get", "compute.projects.get", resource_of(request))
    project = project_of(request)
    return web.json_response({"name": project, "selfLink": f"{COMPUTE}projects/{project}",
                              "commonInstanceMetadata": metadata_json(world.projects[project])})


@routes.get(INSTANCE)
async def get_instance(request):
    world = admit(request, "instances.get", "compute.instances.get", resource_of(request))
    while world.faults.hold_reads:
        await asyncio.sleep(0.05)
    return web.json_response(vm_json(vm_of(request)))


@routes.get(PROJECT + "/zones/{zone}/instances")
async def list_zone(request):
    world = admit(request, "instances.list", "compute.instances.list", "projects/" + request.match_info["project"])
    require_zone(request)
    where = project_of(request), request.match_info["zone"]
    return web.json_response({"items": [vm_json(vm) for vm in world.vms if (vm.project, vm.zone) == where]})


@routes.get(PROJECT + "/aggregated/instances")
async def list_instances(request):
    world = admit(request, "instances.list", "compute.instances.list", "projects/" + request.match_info["project"])
    project = project_of(request)
    world.counts["instances.list " + project] += 1
    down = world.faults.zones_down
    if down and request.query.get("returnPartialSuccess", "").lower() != "true":
        raise ApiError(503, "One or more zones are currently unavailable.")
    vms = [vm for vm in world.vms if vm.project == project and vm.zone not in down]
    start = int(request.query.get("pageToken", "page+0").removeprefix("page+"))
    end = start + world.faults.page_size
    answer = {"items": {"zones/asia-east1-a": {"warning": {"code": "NO_RESULTS_ON_PAGE", "message": "No results."}}}}
    for vm in vms[start:end]:
        answer["items"].setdefault("zones/" + vm.zone, {"instances": []})["instances"].append(vm_json(vm))
    for zone in down:
        answer["items"]["zones/" + zone] = {"warning": {"code": "UNREACHABLE", "message": "It cannot be reached."}}
        if world.faults.lists_unreachables:
            answer.setdefault("unreachables", []).append("zones/" + zone)
    if end < len(vms):
        answer["nextPageToken"] = f"page+{end}"
    return web.json_response(answer)


@routes.get(INSTANCE + "/getGuestAttributes")
async def get_guest_attributes(request):
    admit(request, "instances.getGuestAttributes", "compute.instances.getGuestAttributes", resource_of(request))
    if request.app["world"].faults.guest_attributes_forbidden:
        raise ApiError(412, "Constraint constraints/compute.disableGuestAttributesAccess violated for project "
                            f"{project_of(request)}.", "conditionNotMet")
    draw_on_quota(request.app["world"], "guest_attributes", resource_of(request))
    kind, key = request.app["guests"].of(vm_of(request)).host_key.split()[:2]
    return web.json_response({"queryValue": {"items": [{"namespace": "hostkeys", "key": kind, "value": key}]}})


@routes.get(INSTANCE + "/serialPort")
async def get_serial_output(request):
    admit(request, "instances.getSerialPortOutput", "compute.instances.getSerialPortOutput", resource_of(request))
    return web.json_response({"contents": vm_of(request).serial_log[int(request.query.get("start", 0)):]})


def start_operation(request, scope, target, status=None):
    name = f"operation-{len(request.app['operations'])}"
    done = {"kind": "compute#operation", "name": name, "status": "DONE", "operationType": "setMetadata",
            "selfLink": f"{COMPUTE}{scope}/operations/{name}", "targetLink": COMPUTE + target}
    if "/zones/" in scope:
        done["zone"] = COMPUTE + scope
    states = [{**done, "status": "RUNNING"}] * request.app["world"].faults.operation_polls + [done]
    if status:
        done.update(httpErrorStatusCode=status, error={"errors": [{"code": "EMULATED", "message": "It failed late."}]})
    request.app["operations"][scope, name] = states[1:] or states
    return web.json_response(states[0])


async def write_metadata(request, method, metadata, scope, target):
    body = await request.json()
    world = admit(request, None, "compute." + method, target)
    if method.startswith("projects."):
        draw_on_quota(world, "project_writes", target)
    if world.faults.write_errors:
        raise ApiError(world.faults.write_errors.pop(0), "The service is currently unavailable.")
    if world.faults.before_write:
        world.faults.before_write.pop(0)(metadata)
    if meets_conflict(world) or body.get("fingerprint") != metadata_json(metadata)["fingerprint"]:
        world.counts["conflicts"] += 1
        raise ApiError(412, "Supplied fingerprint does not match current metadata fingerprint.")
    if any(len(item.get("value", "")) > 256 << 10 for item in body.get("items", [])):
        raise ApiError(413, "Value for field 'metadata.items.value' is too large: maximum size 262144 character(s).")
    if method.startswith("projects.") and (not world.allows(ACT_AS) or ACT_AS in world.granted_on_vm_only):
        return start_operation(request, scope, target, 400)
    if world.faults.operation_errors:
        return start_operation(request, scope, target, world.faults.operation_errors.pop(0))
    world.counts[method] += 1
    if not world.faults.loses_writes:
        metadata.clear()
        metadata.update({item["key"]: item.get("value") for item in body.get("items", [])})
    for line in metadata.get("ssh-keys", "").splitlines():
        world.note_key(target, line)
    return start_operation(request, scope, target)


@routes.post(PROJECT + "/setCommonInstanceMetadata")
async def set_project_metadata(request):
    project = project_of(request)
    return await write_metadata(request, "projects.setCommonInstanceMetadata", request.app["world"].projects[project],
                                f"projects/{project}/global", f"projects/{project}")


@routes.post(INSTANCE + "/setMetadata")
async def set_instance_metadata(request):
    vm = vm_of(request)
    return await write_metadata(request, "instances.setMetadata", vm.metadata,
                                f"projects/{vm.project}/zones/{vm.zone}", vm.path)


@routes.route("*", "/compute/v1/{scope:.*}/operations/{rest:.*}")
async def get_operation(request):
    scope = request.match_info["scope"]
    admit(request, "operations.get", f"compute.{'zone' if '/zones/' in scope else 'global'}Operations.get", scope)
    states = request.app["operations"][scope, request.match_info["rest"].removesuffix("/wait")]
    return web.json_response(states.pop(0) if states[1:] else states[0])
