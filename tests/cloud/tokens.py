"""Whoever issues tokens: OAuth, the token exchange, impersonation, the metadata server, and an identity provider."""
import base64
import json
import time

from aiohttp import web
from cryptography.exceptions import InvalidSignature

from .api import ApiError, admit, principal_of
from .certificates import check_service_account_signature
from .world import POOL

routes = web.RouteTableDef()
SCOPE = "https://www.googleapis.com/auth/cloud-platform"
ID_TOKEN = "e30.eyJleHAiOjQxMDI0NDQ4MDB9.e30"  # it holds only an expiry
ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"


def decode(part):
    return base64.urlsafe_b64decode(part + "==")


def refuse(error, description):
    return web.json_response({"error": error, "error_description": description}, status=400)


def issue(world, principal, **more):
    return web.json_response({"access_token": world.issue_token(principal), "token_type": "Bearer",
                              "expires_in": world.faults.token_lifetime, **more})


def issuer_of(assertion):
    """None unless Google would accept it. All service accounts here have one key."""
    signed, signature = assertion.rsplit(".", 1)
    header, claims = (json.loads(decode(part)) for part in signed.split("."))
    try:
        check_service_account_signature(decode(signature), signed.encode())
    except InvalidSignature:
        return None
    valid = (header["alg"] == "RS256" and claims["aud"] == "https://oauth2.googleapis.com/token"
             and (claims.get("scope") or claims.get("target_audience"))
             and claims["iat"] - 60 < time.time() < claims["exp"] <= claims["iat"] + 3600)
    return claims["iss"] if valid else None


@routes.post("/token")
async def token(request):
    """A refresh token is "refresh:" and its account."""
    world = request.app["world"]
    form = await request.post()
    if form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer":
        if not (principal := issuer_of(form["assertion"])):
            return refuse("invalid_grant", "Invalid JWT Signature.")
    elif form["grant_type"] == "refresh_token" and form["client_id"] and form["client_secret"]:
        principal = form["refresh_token"].removeprefix("refresh:")
    else:
        return refuse("unsupported_grant_type", form["grant_type"])
    if principal in world.expired_logins:
        return refuse("invalid_grant", "Token has been expired or revoked.")
    world.counts["token"] += 1
    return issue(world, principal, id_token=ID_TOKEN)


@routes.route("*", "/tokeninfo")
async def token_info(request):
    principal = request.app["world"].tokens.get({**request.query, **await request.post()}["access_token"])
    return web.json_response({"email": principal}) if principal else refuse("invalid_token", "Invalid Value")


@routes.post("/v1/token")
async def exchange(request):
    """A subject token is the subject's name, and perhaps a dot and a secret."""
    world = request.app["world"]
    form = await request.post()
    if (form["grant_type"], form["requested_token_type"], form["audience"]) != (
            "urn:ietf:params:oauth:grant-type:token-exchange", ACCESS_TOKEN, f"//{POOL}/providers/idp") or (
            not form["scope"] or not form["subject_token_type"]):
        return refuse("invalid_request", f"The audience does not accept {form['subject_token']}")
    world.counts["sts"] += 1
    response = issue(world, f"principal://{POOL}/subject/{form['subject_token'].split('.')[0]}",
                     issued_token_type=ACCESS_TOKEN)
    world.clients[json.loads(response.body)["access_token"]] = request.headers.get("Authorization")
    return response


@routes.post("/v1/introspect")
async def introspect(request):
    """Only for the client that the token was exchanged with."""
    world, token = request.app["world"], (await request.post())["token"]
    client = request.headers.get("Authorization", "")
    if not client.startswith("Basic ") or world.clients.get(token) != client:
        return web.json_response({"error": "invalid_client"}, status=401)
    principal = world.tokens.get(token)
    return web.json_response({"active": bool(principal), "username": principal})


@routes.get("/oidc")
async def identity_provider(request):
    """As GitHub's is for a job."""
    if request.headers.get("Authorization") != "Bearer job-secret" or request.query["audience"] != "https://a/b":
        raise web.HTTPUnauthorized()
    return web.json_response({"count": 1, "value": "pat.oidc-secret"})


@routes.post("/v1/projects/-/serviceAccounts/{account}:generateAccessToken")
async def impersonate(request):
    world = admit(request, "impersonate")
    body = await request.json()
    if not world.allows("iam.serviceAccounts.getAccessToken"):
        raise ApiError(403, "Permission 'iam.serviceAccounts.getAccessToken' denied on resource.")
    if SCOPE not in body["scope"]:
        raise ApiError(400, "Request contains an invalid argument.")
    delegates = [name.split("/")[-1] for name in body.get("delegates") or []]
    world.impersonations.append([principal_of(request), *delegates, request.match_info["account"]])
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + world.faults.token_lifetime))
    return web.json_response({"accessToken": world.issue_token(request.match_info["account"]), "expireTime": expiry})


@routes.post("/v1/projects/-/serviceAccounts/{account}:generateIdToken")
async def id_token(request):
    return web.json_response({"token": ID_TOKEN})


@routes.get("/computeMetadata/v1/instance/service-accounts/{account}/{item:.*}")
async def metadata_server(request):
    world = request.app["world"]
    world.counts["metadata server"] += 1
    if request.headers.get("Metadata-Flavor") != "Google":
        response = web.Response(status=403)
    elif not world.controller_account:
        response = web.Response(status=404)
    elif request.match_info["item"] == "token":
        response = issue(world, world.controller_account)
    elif request.match_info["item"] == "email":
        response = web.Response(text=world.controller_account)
    else:
        response = web.json_response({"email": world.controller_account, "scopes": [SCOPE], "aliases": ["default"]})
    response.headers["Metadata-Flavor"] = "Google"
    return response
