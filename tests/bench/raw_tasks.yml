# These start no Python on the VM, so they show what a controller gains when the VMs do not share its cores.
- hosts: all
  gather_facts: false
  tasks:
    - raw: "true"
    - raw: "true"
    - raw: "true"
    - raw: "true"
    - raw: "true"
    - raw: "true"
    - raw: "true"
    - raw: "true"
    - raw: "true"
    - raw: "true"
