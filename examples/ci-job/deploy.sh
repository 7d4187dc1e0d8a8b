#!/usr/bin/env bash
# A job whose runner is logged in to gcloud, and may impersonate the deployer.
set -euo pipefail
cd "$(dirname "$0")/../static-inventory"

export CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT=deployer@shop-prod.iam.gserviceaccount.com
# Every fresh runner makes a new key. These VMs use OS Login, where its expiry takes nothing else away. Leave this out
# for VMs with keys in metadata.
export ANSIBLE_SSH_COMMON_ARGS=--ssh-key-expire-after=1h
# An earlier step may just have made the VMs or the grants.
export IAPSSH_WAIT=5m

trap 'iapssh close' EXIT
# This waits for new VMs and grants, which doctor does not. If it fails, doctor says what each host lacks.
iapssh open all || iapssh doctor --all
ansible-playbook ../site.yml
